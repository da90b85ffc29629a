package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

const (
	progressDelay = 500 * time.Millisecond // a short run shows nothing
	progressTick  = 100 * time.Millisecond
	progressBar   = 20
)

// progress is one line on a terminal that says how a long run gets on.
type progress struct {
	step  atomic.Pointer[step]
	bytes atomic.Int64
	stop  func()
}

type step struct {
	what        string
	done, total int
}

func (p *progress) Step(what string, done, total int) { p.step.Store(&step{what, done, total}) }
func (p *progress) Read(bytes int)                    { p.bytes.Add(int64(bytes)) }

// startProgress draws on out if that is a terminal, until stop wipes the line.
func startProgress(out io.Writer) *progress {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return &progress{stop: func() {}}
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return drawProgress(out, width, progressDelay)
}

func drawProgress(out io.Writer, width int, delay time.Duration) *progress {
	p, stopped := &progress{}, make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		drawn := 0
		for frame, wait := 0, delay; ; frame, wait = frame+1, progressTick {
			select {
			case <-stopped:
				if drawn > 0 {
					fmt.Fprintf(out, "\r%*s\r", drawn, "")
				}
				return
			case <-time.After(wait):
			}
			line := p.line(frame)
			if width > 1 && len(line) >= width {
				line = line[:width-1] // a line that wraps cannot be wiped
			}
			if drawn = max(drawn, len(line)); drawn > 0 {
				fmt.Fprintf(out, "\r%-*s", drawn, string(line))
			}
		}
	})
	p.stop = func() {
		close(stopped)
		drawing.Wait()
	}
	return p
}

// line is empty until something has been read or counted: until then, the user may be pasting, or
// answering a credential plugin.
func (p *progress) line(frame int) []rune {
	s, bytes := p.step.Load(), p.bytes.Load()
	if s == nil || s.total == 0 && bytes < 1<<20 {
		return nil
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	mark := spinner[frame%len(spinner)]
	if s.total == 0 {
		return []rune(fmt.Sprintf("%c %s, %d MiB", mark, s.what, bytes>>20))
	}
	filled := progressBar * min(s.done, s.total) / s.total
	return []rune(fmt.Sprintf("%c %s%s %d/%d %s", mark, strings.Repeat("█", filled), strings.Repeat("░", progressBar-filled), s.done, s.total, s.what))
}
