package report

import (
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

const (
	pipeWidth = 80
	minWidth  = 40
	maxWidth  = 100 // longer lines of prose are hard to read
)

// Style is what the output can show. The zero Style is plain text at 80 columns.
type Style struct {
	Color bool
	Width int
}

// StyleFor returns the style that suits f: plain at 80 columns unless it is a terminal.
func StyleFor(f *os.File) Style {
	if f == nil || !term.IsTerminal(int(f.Fd())) {
		return Style{Width: pipeWidth}
	}
	s := Style{Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: pipeWidth}
	if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
		s.Width = min(max(columns, minWidth), maxWidth)
	}
	return s
}

// ink is a list of SGR parameters. Only the basic colours are used, which follow the user's theme.
type ink string

const (
	plain  ink = ""
	bold   ink = "1"
	faint  ink = "2"
	red    ink = "31"
	green  ink = "32"
	yellow ink = "33"
	cyan   ink = "36"
)

func (s Style) paint(i ink, text string) string {
	if !s.Color || i == plain || text == "" {
		return text
	}
	return "\x1b[" + string(i) + "m" + text + "\x1b[0m"
}

// Clean makes text from the input safe for a terminal. Control characters (and so escape sequences
// and line ends), invisible ones such as bidi overrides, and invalid UTF-8 become Go escapes.
func Clean(s string) string { return cleanExcept(s, "") }

func cleanExcept(s, keep string) string {
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r) && !strings.ContainsRune(keep, r) {
			quoted := strconv.Quote(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// columns is how wide a terminal draws clean text.
func columns(s string) int {
	n := 0
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
