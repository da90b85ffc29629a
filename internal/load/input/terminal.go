package input

import "bytes"

const escape = 0x1b

// terminalFilter removes carriage returns and escape sequences, and never a line feed. It keeps
// its state between blocks.
type terminalFilter struct{ state escapeState }

type escapeState uint8

const (
	inText    escapeState = iota
	inEscape              // after ESC
	inControl             // ESC [ ... letter: colours and cursor moves
	inCommand             // ESC ] ... BEL: window titles and links
)

// filter works in place, and returns how many bytes are left.
func (f *terminalFilter) filter(b []byte) int {
	if f.state == inText && bytes.IndexByte(b, '\r') < 0 && bytes.IndexByte(b, escape) < 0 {
		return len(b)
	}
	n := 0
	for _, c := range b {
		if f.state == inText && c > escape || f.keep(c) {
			b[n] = c
			n++
		}
	}
	return n
}

func (f *terminalFilter) keep(c byte) bool {
	switch {
	case c == '\n':
		f.state = inText
		return true
	case c == escape:
		f.state = inEscape
	case f.state == inText:
		return c != '\r'
	case f.state == inEscape && c == '[':
		f.state = inControl
	case f.state == inEscape && c == ']':
		f.state = inCommand
	case f.state == inEscape && c >= '0', f.state == inControl && c >= '@', f.state == inCommand && c == '\a':
		f.state = inText
	}
	return false
}
