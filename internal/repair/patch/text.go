package patch

import (
	"strings"
	"unicode/utf8"
)

const blanks = " \t\r\n"

// splice replaces the bytes from start to end.
type splice struct {
	start, end int
	text       string
}

func insert(at int, text string) splice { return splice{at, at, text} }

// spliced makes splices that are in order and do not overlap. It reports whether they were.
func spliced(text string, splices []splice) (string, bool) {
	var out strings.Builder
	out.Grow(len(text))
	done := 0
	for _, s := range splices {
		if s.start < done || s.end < s.start || s.end > len(text) {
			return "", false
		}
		out.WriteString(text[done:s.start])
		out.WriteString(s.text)
		done = s.end
	}
	out.WriteString(text[done:])
	return out.String(), true
}

func lineStarts(text string) []int {
	starts := []int{0}
	for line := range strings.Lines(text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	return starts
}

// advance moves on by a number of characters.
func advance(text string, at, characters int) int {
	for ; characters > 0 && at < len(text); characters-- {
		_, size := utf8.DecodeRuneInString(text[at:])
		at += size
	}
	return at
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd returns the place of the line's break.
func lineEnd(text string, at int) int { return skipUntil(text, at, "\r\n") }

func nextLine(text string, at int) int { return min(skipUntil(text, at, "\n")+1, len(text)) }

func column(text string, at int) int { return at - lineStart(text, at) }

// indentAt returns the white space that begins the line.
func indentAt(text string, at int) string {
	start := lineStart(text, at)
	return text[start:skip(text, start, " \t")]
}

func beginsLine(text string, at int) bool { return len(indentAt(text, at)) == column(text, at) }

func skip(text string, at int, set string) int {
	return len(text) - len(strings.TrimLeft(text[min(at, len(text)):], set))
}

func skipBack(text string, at int, set string) int { return len(strings.TrimRight(text[:at], set)) }

func skipUntil(text string, at int, set string) int {
	if i := strings.IndexAny(text[at:], set); i >= 0 {
		return at + i
	}
	return len(text)
}

// skipComments passes white space, comments and the characters of also.
func skipComments(text string, at int, also string) int {
	for {
		at = skip(text, at, blanks+also)
		if !strings.HasPrefix(text[at:], "#") {
			return at
		}
		at = lineEnd(text, at)
	}
}

// lineBreak returns the break of the line at that place, or else of the line before.
func lineBreak(text string, at int) string {
	if i := strings.LastIndexByte(text[:nextLine(text, at)], '\n'); i > 0 && text[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
