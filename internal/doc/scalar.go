package doc

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// This file holds the blockParser's scalars.

func (p *blockParser) startsPlain() bool {
	c := p.src[p.pos]
	return opensPlain[c] || c >= utf8.RuneSelf || (c == '-' || c == ':' || c == '?') && p.src[p.pos+1] > ' '
}

// plain reads unquoted text. It stops at the line's end, at a comment, at the colon after a key
// or at a character that it cannot read.
func (p *blockParser) plain() string {
	src, start, i := p.src, p.pos, p.pos
	for {
		i = skipUntil(src, i, ':', '#')
		if c := src[i]; c == ':' && !isBlank(src[i+1]) || c == '#' && src[i-1] != ' ' {
			i++
		} else if c < utf8.RuneSelf {
			break
		} else if size := wideSize(src[i:]); size > 0 {
			i += size
			p.lineStart += size - 1
		} else {
			break
		}
	}
	p.pos = i
	for i > start && src[i-1] == ' ' {
		i--
	}
	return src[start:i]
}

func (p *blockParser) plainScalar(parent int) *Node {
	n := p.here(Scalar)
	n.text = p.plain()
	if p.src[p.pos] == '\n' {
		p.nextLine()
	} else if !p.endLine() {
		return nil
	}
	if p.indent > parent {
		return p.foldPlain(n, parent)
	}
	if len(n.text) <= 4 && isNullWord(n.text) {
		n.Kind, n.text = Null, ""
	}
	return n
}

// foldPlain adds the lines into which a long text was wrapped.
func (p *blockParser) foldPlain(n *Node, parent int) *Node {
	start := len(p.text)
	p.text = append(p.text, n.text...)
	for p.indent > parent {
		if p.commented {
			return nil
		}
		p.fold(p.blanks)
		p.text = append(p.text, p.plain()...)
		if !p.endLine() {
			return nil
		}
	}
	n.text = p.textSince(start)
	return n
}

// fold writes what a line break and the blank lines after it stand for.
func (p *blockParser) fold(blanks int) {
	if blanks == 0 {
		p.text = append(p.text, ' ')
	}
	p.breaks(blanks)
}

func (p *blockParser) breaks(n int) {
	for range n {
		p.text = append(p.text, '\n')
	}
}

// quoted reads a scalar in single or double quotes.
func (p *blockParser) quoted() (string, bool) {
	src, quote := p.src, p.src[p.pos]
	special := quote
	if quote == '"' {
		special = '\\'
	}
	start := len(p.text)
	for p.pos++; ; {
		from := p.pos
		p.pos = skipUntil(src, from, quote, special)
		run, c := src[from:p.pos], src[p.pos]
		closes := c == quote && (c == '"' || src[p.pos+1] != c)
		if closes && len(p.text) == start {
			p.pos++
			return run, true
		}
		if c == '\n' {
			run = strings.TrimRight(run, " ")
		}
		p.text = append(p.text, run...)
		if closes {
			p.pos++
			return p.textSince(start), true
		}
		if !p.inQuotes(c) {
			return "", false
		}
	}
}

// inQuotes reads the character c, which does not simply stand for itself.
func (p *blockParser) inQuotes(c byte) bool {
	switch {
	case c == '\'':
		p.text = append(p.text, c)
		p.pos += 2
	case c == '\n':
		blanks, ok := p.nextQuotedLine()
		p.fold(blanks)
		return ok
	case c == '\\' && p.src[p.pos+1] == '\n':
		p.pos++
		blanks, ok := p.nextQuotedLine()
		p.breaks(blanks)
		return ok
	case c == '\\':
		return p.escape()
	default:
		size := wideSize(p.src[p.pos:])
		p.text = append(p.text, p.src[p.pos:p.pos+size]...)
		p.pos += size
		p.lineStart += size - 1
		return size > 0
	}
	return true
}

func (p *blockParser) nextQuotedLine() (blanks int, ok bool) {
	for ; p.pos+1 < len(p.src); blanks++ {
		p.line++
		p.lineStart = p.pos + 1
		if p.pos = skipSpaces(p.src, p.lineStart); p.src[p.pos] != '\n' {
			return blanks, p.pos > p.lineStart
		}
	}
	return 0, false
}

func (p *blockParser) escape() bool {
	const names, values = `0abtnvfre "\`, "\x00\a\b\t\n\v\f\r\x1b \"\\"
	name := p.src[p.pos+1]
	p.pos += 2
	if i := strings.IndexByte(names, name); i >= 0 {
		p.text = append(p.text, values[i])
		return true
	}
	i := strings.IndexByte("xuU", name)
	if i < 0 {
		return false
	}
	digits := 2 << i
	r, ok := hexRune(p.src[p.pos:], digits)
	p.pos += digits
	p.text = utf8.AppendRune(p.text, r)
	return ok && utf8.ValidRune(r)
}

func hexRune(s string, digits int) (rune, bool) {
	if len(s) < digits {
		return 0, false
	}
	v, err := strconv.ParseUint(s[:digits], 16, 31)
	return rune(v), err == nil
}

// blockScalar reads a scalar that starts with | or >.
func (p *blockParser) blockScalar(n *Node, parent int) *Node {
	src, folded := p.src, p.src[p.pos] == '>'
	indent, chomp, ok := p.blockHeader(parent)
	if !ok {
		return nil
	}
	start, blanks, widest := len(p.text), 0, parent+1
	lines, joinable := 0, false
	for ; p.pos+1 < len(src); p.line++ {
		from := p.pos + 1
		text := skipSpaces(src, from)
		if indent == 0 {
			if widest = max(widest, text-from); src[text] != '\n' {
				indent = widest
			}
		}
		if src[text] == '\n' && (indent == 0 || text-from <= indent) {
			p.pos = text
			blanks++
			continue
		}
		if text-from < indent {
			break
		}
		text = from + indent
		if p.pos = endOfText(src, text); src[p.pos] != '\n' || src[text] == '\t' && lines == 0 {
			return nil
		}
		flush := src[text] != ' ' && src[text] != '\t'
		if folded && joinable && flush {
			p.fold(blanks)
		} else {
			p.breaks(min(lines, 1) + blanks)
		}
		p.text = append(p.text, src[text:p.pos]...)
		lines, blanks, joinable = lines+1, 0, flush
	}
	if p.padded && p.pos+1 == len(src) {
		return nil
	}
	if chomp != '-' {
		p.breaks(min(lines, 1))
	}
	if chomp == '+' {
		p.breaks(blanks)
	}
	n.text, n.style = p.textSince(start), literal
	if folded {
		n.style = quoted
	}
	p.nextLine()
	return n
}

// blockHeader reads up to the end of the line. indent is 0 if the text is to show it.
func (p *blockParser) blockHeader(parent int) (indent int, chomp byte, ok bool) {
	for p.pos++; ; p.pos++ {
		switch c := p.src[p.pos]; {
		case (c == '-' || c == '+') && chomp == 0:
			chomp = c
		case c >= '1' && c <= '9' && indent == 0:
			indent = parent + int(c-'0')
		default:
			return indent, chomp, c == '\n'
		}
	}
}
