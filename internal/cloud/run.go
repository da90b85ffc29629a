package cloud

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// run returns what a program on PATH prints. Its error quotes what the program had to say.
func run(ctx context.Context, program string, args ...string) (string, error) {
	var stdout, stderr boundedBuffer
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	command.WaitDelay = 200 * time.Millisecond // a child of a killed program may hold the pipes open
	err := command.Run()
	switch {
	case stdout.full:
		return "", fmt.Errorf("%s printed more than %d bytes", program, maxReply)
	case err != nil:
		return "", fmt.Errorf("%s: %w: %.200q", program, err, strings.TrimSpace(stderr.text.String()+stdout.text.String()))
	}
	return strings.TrimSpace(stdout.text.String()), nil
}

type boundedBuffer struct {
	text strings.Builder
	full bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxReply {
		b.full = true
		return 0, fmt.Errorf("more than %d bytes", maxReply)
	}
	return b.text.Write(p)
}
