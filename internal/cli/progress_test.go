package cli

import (
	"io"
	"strings"
	"testing"
)

func TestProgressDrawsOneLineAndWipesIt(t *testing.T) {
	terminal, out := io.Pipe()
	p := drawProgress(out, 80, 0)
	p.Step("Reading nodes", 5, 20)
	first := make([]byte, 200)
	n, _ := terminal.Read(first)
	go func() {
		p.stop()
		out.Close()
	}()
	rest, _ := io.ReadAll(terminal)
	if got := string(first[:n]) + string(rest); !strings.Contains(got, "█████░░░░░░░░░░░░░░░ 5/20 Reading nodes") || !strings.HasSuffix(got, " \r") || strings.Contains(got, "\n") {
		t.Errorf("drew %q", got)
	}
}
