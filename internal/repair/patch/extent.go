package patch

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// measure finds where a node's text begins and ends, of which yaml.v3 tells only the start. The
// children must have been measured. A wrong answer harms nothing, since every edit is proved.
func (n *node) measure(text string) {
	empty := n.kind == yaml.ScalarNode && n.value == "" && n.style&^yaml.TaggedStyle == 0
	for _, has := range []bool{n.anchor != "", n.style&yaml.TaggedStyle != 0} {
		if has {
			n.body = skipUntil(text, skipComments(text, n.body, ""), blanks+",]}")
		}
	}
	if !empty {
		n.body = skipComments(text, n.body, "")
	}
	n.end = n.body
	if len(n.children) > 0 {
		n.end = max(n.body, n.children[len(n.children)-1].end)
	}

	switch {
	case n.kind == yaml.AliasNode:
		n.end += len("*" + n.value)
	case n.flow():
		if strings.HasPrefix(text[n.body:], "[") || strings.HasPrefix(text[n.body:], "{") {
			n.end = skipComments(text, max(n.end, n.body+1), ",") + 1
		}
	case n.kind != yaml.ScalarNode:
	case n.style&yaml.DoubleQuotedStyle != 0:
		n.end = quotedEnd(text, n.body, `"`, `\`)
	case n.style&yaml.SingleQuotedStyle != 0:
		n.end = quotedEnd(text, n.body, `'`, `''`)
	case n.blockScalar():
		n.end = blockEnd(text, n)
	default:
		n.end = spelledEnd(text, n.body, n.value)
	}
	n.end = min(n.end, len(text))
}

// quotedEnd finds the closing quote. An escape takes two bytes.
func quotedEnd(text string, open int, quote, escape string) int {
	for i := open + 1; i < len(text); i++ {
		if strings.HasPrefix(text[i:], escape) {
			i++
		} else if strings.HasPrefix(text[i:], quote) {
			return i + 1
		}
	}
	return len(text)
}

// spelledEnd finds the end of a scalar without escapes: its text differs from its value only in
// white space.
func spelledEnd(text string, at int, value string) int {
	for i := range len(value) {
		if !strings.ContainsRune(blanks, rune(value[i])) {
			at = skip(text, at, blanks) + 1
		}
	}
	return min(at, len(text))
}

func blockEnd(text string, n *node) int {
	end := lineEnd(text, spelledEnd(text, lineEnd(text, n.body), n.value))
	// Empty lines at the end belong to the value if its header keeps them.
	for range strings.Count(n.value[len(strings.TrimRight(n.value, blanks)):], "\n") - 1 {
		end = lineEnd(text, nextLine(text, end))
	}
	return end
}
