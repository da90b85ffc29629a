package patch

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file turns a change of meaning into bytes, in the style of the text around it.

// respell returns the ways to write want in the place of the scalar n, in n's own style first.
func (d *document) respell(n, want *node) [][]splice {
	var spellings []string
	switch {
	case want.tag != tagString:
	case n.blockScalar():
		return d.respellBlock(n, want.value)
	case n.style&yaml.SingleQuotedStyle != 0 && !strings.ContainsAny(want.value, "\r\n"):
		spellings = append(spellings, "'"+strings.ReplaceAll(want.value, "'", "''")+"'")
	case n.style&yaml.DoubleQuotedStyle != 0:
		spellings = append(spellings, doubleQuoted(want.value))
	}
	var ways [][]splice
	for _, text := range append(spellings, d.scalar(want, n.parent.flow()), doubleQuoted(want.value)) {
		if n.body == n.end && n.body > 0 && d.text[n.body-1] != ' ' {
			text = " " + text // there was no value after the colon
		}
		ways = append(ways, []splice{{n.body, n.end, text}})
	}
	return ways
}

func (d *document) respellBlock(n *node, value string) [][]splice {
	headerEnd := skip(d.text, n.body, "|>+-123456789")
	content := lineEnd(d.text, n.body)
	header, comment := d.text[n.body:headerEnd], d.text[headerEnd:content]

	indent := indentAt(d.text, n.body) + spaces(d.step+2)
	if content < n.end {
		indent = indentAt(d.text, skip(d.text, content, blanks))
	}
	var lines strings.Builder
	for line := range strings.Lines(value) {
		lines.WriteString(d.newline)
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			lines.WriteString(indent + line)
		}
	}
	var ways [][]splice
	for _, header := range []string{header, header[:1], header[:1] + "-", "|", "|-"} {
		ways = append(ways, []splice{{n.body, n.end, header + comment + lines.String()}})
	}
	return append(ways, []splice{{n.body, n.end, doubleQuoted(value) + comment}})
}

// fill returns the ways to write a list or mapping in the place of null, [] or {}.
func (d *document) fill(n, value *node) [][]splice {
	var ways [][]splice
	if key := n.key(); key != nil && !n.parent.flow() {
		ways = append(ways, []splice{
			{min(skipBack(d.text, n.body, " \t"), n.body), n.end, ""},
			insert(lineEnd(d.text, n.end), d.blockValue(value, column(d.text, key.start))),
		})
	}
	lead := ""
	if n.parent.flow() && n.parent.spread(d.text) {
		lead = d.newline + indentAt(d.text, n.body)
	}
	text := d.flow(value, lead)
	if n.body == n.end {
		text = " " + text
	}
	return append(ways, []splice{{n.body, n.end, text}})
}

func (d *document) extendBlock(n, more *node) [][]splice {
	col := column(d.text, n.body)
	text := d.block(more, col)
	if first := n.children[0]; n.kind == yaml.SequenceNode && first.start > n.body+2 && first.start < lineEnd(d.text, n.body) {
		inner := column(d.text, first.start) // as in "-   name: x"
		text = "-" + spaces(inner-col-1) + d.block(more.children[0], inner)
	}
	if last := n.children[len(n.children)-1]; n.kind == yaml.SequenceNode && last.flow() && len(last.children) > 0 {
		text = "- " + d.flow(more.children[0], "")
	}
	end := lineEnd(d.text, n.end)
	// Comments that are indented further belong to the last entry.
	past := end
	for next := nextLine(d.text, past); next > past; next = nextLine(d.text, past) {
		indent := len(indentAt(d.text, next))
		if indent <= col || !strings.HasPrefix(d.text[next+indent:], "#") {
			break
		}
		past = lineEnd(d.text, next)
	}
	text = d.newline + spaces(col) + text
	return [][]splice{{insert(past, text)}, {insert(end, text)}}
}

func (d *document) extendFlow(n, more *node) []splice {
	last := n.children[len(n.children)-1]
	lastEntry := last
	if key := last.key(); key != nil {
		lastEntry = key
	}
	if !beginsLine(d.text, lastEntry.start) {
		lead := ""
		if last.spread(d.text) { // as in "[{", with the content below
			lead = d.newline + indentAt(d.text, last.end-1)
		}
		return []splice{insert(last.end, ", "+d.flowEntries(more, lead)[0])}
	}

	lead := d.newline + indentAt(d.text, lastEntry.start)
	entry := lead + d.flowEntries(more, lead)[0]
	if last.flow() && len(last.children) > 0 && !last.spread(d.text) {
		entry = lead + d.flowEntries(more, "")[0]
	}
	end := lineEnd(d.text, last.end)
	switch rest := strings.TrimSpace(d.text[last.end:end]); {
	case n.end <= end:
		return []splice{insert(last.end, ","+entry)}
	case strings.HasPrefix(rest, ","):
		return []splice{insert(end, entry+",")}
	}
	return []splice{insert(last.end, ","), insert(end, entry)}
}

// cut removes the key at index i of a mapping, with its value.
func (d *document) cut(mapping *node, i int) splice {
	key, value := mapping.children[i], mapping.children[i+1]
	isLast := i+2 == len(mapping.children)
	switch {
	case len(mapping.children) == 2:
		return splice{mapping.body, mapping.end, "{}"}
	case mapping.flow() && isLast:
		return splice{mapping.children[i-1].end, value.end, ""}
	case mapping.flow():
		return splice{key.start, mapping.children[i+2].start, ""}
	case i == 0:
		// What follows moves up to where the mapping starts, which may be after a dash.
		return splice{key.start, skip(d.text, nextLine(d.text, value.end), " "), ""}
	}
	above := lineStart(d.text, key.start)
	return splice{above - len(lineBreak(d.text, max(above-1, 0))), lineEnd(d.text, value.end), ""}
}
