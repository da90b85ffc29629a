package doc

import (
	"fmt"
	"io"
	"strings"
)

// dump prints all that a tree holds.
func dump(n *Node) string {
	var b strings.Builder
	var write func(n *Node)
	write = func(n *Node) {
		fmt.Fprintf(&b, "%d:%d/%d/%d%q(", n.Line, n.Col, n.Kind, n.style, n.text)
		for c := n.first; c != nil; c = c.next {
			fmt.Fprintf(&b, "%q@%d=", c.key, c.keyLine)
			write(c)
		}
		b.WriteString(") ")
	}
	if n != nil {
		write(n)
	}
	return b.String()
}

// plainValue returns a tree as strings, slices, maps and nils.
func plainValue(n *Node) any {
	switch n.Kind {
	case Scalar:
		return n.Str()
	case List:
		items := []any{}
		for item := range n.Items() {
			items = append(items, plainValue(item))
		}
		return items
	case Map:
		fields := map[string]any{}
		for key, value := range n.Fields() {
			fields[key] = plainValue(value)
		}
		return fields
	default:
		return nil
	}
}

// record scans r and returns a line for each call that the Scanner makes.
func record(r io.Reader, wholeUpTo int, show func(Item) string) (calls []string, err error) {
	err = Scanner[string]{
		Decode: show,
		Emit:   func(s string) { calls = append(calls, s) },
		EndList: func(end ListEnd) {
			calls = append(calls, fmt.Sprintf("end %s %s %d %t", end.APIVersion, end.Kind, end.Line, end.Continued))
		},
		Bad: func(err *SyntaxError) { calls = append(calls, fmt.Sprintf("bad %d", err.Line)) },
	}.scan(r, 1, wholeUpTo)
	return calls, err
}

func brief(it Item) string {
	s := fmt.Sprintf("%s %s %d", it.APIVersion, it.Kind, it.Node.Line)
	if it.InList {
		s = "- " + s
	}
	return s
}

func inFull(it Item) string {
	n := *it.Node
	return brief(it) + " " + dump(&n)
}
