//go:build unix

package cli

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestCtrlCEndsAWaitForInput(t *testing.T) {
	for _, command := range []string{"check", "fix"} {
		cmd := exec.CommandContext(t.Context(), "nodetrust", command, "-")
		stdin, err := cmd.StdinPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err == nil { // more than a pipe holds, so the command is reading when this returns
			_, err = stdin.Write([]byte(strings.Repeat("#\n", 1<<17)))
		}
		if err == nil {
			err = cmd.Process.Signal(os.Interrupt)
		}
		if err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "interrupt") {
			t.Errorf("%s ended with %v, want the signal", command, err)
		}
	}
}
