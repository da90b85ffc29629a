package report

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestStyleFor(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("no pseudo-terminal:", err)
	}
	t.Cleanup(func() { _ = terminal.Close() })
	for _, tt := range []struct {
		noColor, term string
		columns       uint16
		want          Style
	}{
		{"", "xterm", 72, Style{true, 72}},
		{"", "xterm", 240, Style{true, 100}},
		{"", "xterm", 0, Style{true, 80}},
		{"1", "xterm", 90, Style{false, 90}},
		{"", "dumb", 10, Style{false, 40}},
	} {
		t.Setenv("NO_COLOR", tt.noColor)
		t.Setenv("TERM", tt.term)
		if err := unix.IoctlSetWinsize(int(terminal.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: tt.columns}); err != nil {
			t.Fatal(err)
		}
		if got := StyleFor(terminal); got != tt.want {
			t.Errorf("%+v: got %+v", tt, got)
		}
	}

	t.Setenv("TERM", "xterm")
	reader, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = reader.Close(), pipe.Close() })
	if got := StyleFor(pipe); got != (Style{false, 80}) {
		t.Errorf("pipe: got %+v", got)
	}
}
