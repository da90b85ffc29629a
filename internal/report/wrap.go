package report

import "strings"

// span is a run of prose, or what stood in backticks.
type span struct {
	Text string
	Code bool
}

// spans splits a line at its pairs of backticks. A lone backtick is prose.
func spans(line string) []span {
	var all []span
	for {
		before, rest, _ := strings.Cut(line, "`")
		code, after, paired := strings.Cut(rest, "`")
		if !paired {
			return append(all, span{Text: line})
		}
		all = append(all, span{Text: before}, span{Text: code, Code: true})
		line = after
	}
}

// word is text that stays on one line, with the columns that it takes.
type word struct {
	painted string
	columns int
}

func (w word) plus(painted string, columns int) word {
	return word{w.painted + painted, w.columns + columns}
}

// words splits a clean line at spaces, except in commands, which must stay whole to be pasted.
func (s Style) words(line string, i ink) []word {
	all := []word{{}}
	add := func(i ink, text string) {
		all[len(all)-1] = all[len(all)-1].plus(s.paint(i, text), columns(text))
	}
	for _, sp := range spans(line) {
		switch {
		case sp.Code && s.Color:
			add(cyan, sp.Text)
		case sp.Code:
			add(plain, "`"+sp.Text+"`")
		default:
			for n, text := range strings.Split(sp.Text, " ") {
				if n > 0 && all[len(all)-1].painted != "" {
					all = append(all, word{})
				}
				add(i, text)
			}
		}
	}
	if all[len(all)-1].painted == "" {
		return all[:len(all)-1]
	}
	return all
}

// wrap fills lines of at most room columns. A word that is longer gets a line of its own, uncut.
// Line ends in the text are kept, and so is a further line that is indented, such as YAML.
func (s Style) wrap(text string, room int, i ink) []word {
	var lines []word
	for n, line := range strings.Split(strings.TrimRight(text, "\n"), "\n") {
		line = Clean(line)
		if n > 0 && strings.HasPrefix(line, " ") {
			lines = append(lines, word{s.paint(i, line), columns(line)})
			continue
		}
		var current word
		for _, w := range s.words(line, i) {
			switch {
			case current.painted == "":
				current = w
			case current.columns+1+w.columns <= room:
				current = current.plus(" "+w.painted, 1+w.columns)
			default:
				lines, current = append(lines, current), w
			}
		}
		lines = append(lines, current)
	}
	return lines
}
