package doc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Item is a Kubernetes object, or a document that is none.
type Item struct {
	Node *Node
	// APIVersion and Kind are the item's own, or else those of the typed list that holds it.
	APIVersion, Kind string
	InList           bool
}

// ListEnd closes a list.
type ListEnd struct {
	APIVersion, Kind string // as written: "List", "PodList"
	Line             int
	Continued        bool // metadata.continue is set: the list is one page of several
}

// Scanner streams the items of YAML or JSON documents. Lists are flattened.
type Scanner[T any] struct {
	// Wanted is optional. An item that it declines may come without its Node.
	Wanted func(apiVersion, kind string) bool
	// Decode runs on all cores. The Node is valid only during the call.
	Decode func(Item) T
	// Emit gets the results one at a time, in file order.
	Emit func(T)
	// EndList follows the last Emit of each list.
	EndList func(ListEnd)
	// Bad gets each document or item that cannot be read. The rest is still read.
	Bad func(*SyntaxError)
}

// Parse returns all documents of a small YAML or JSON text.
func Parse(data []byte) ([]*Node, error) {
	docs, err := parse(data, 1)
	if err != nil {
		return nil, err
	}
	return docs, nil
}

func parse(data []byte, line int) (docs []*Node, _ *SyntaxError) {
	if dec := json.NewDecoder(bytes.NewReader(data)); dec.Decode(new(json.RawMessage)) == nil {
		if rest := data[dec.InputOffset():]; len(bytes.TrimSpace(rest)) > 0 && bytes.IndexByte([]byte("{["), bytes.TrimSpace(rest)[0]) >= 0 {
			head := data[:dec.InputOffset()]
			docs, _ = parse(head, line)
			more, err := parse(rest, line+bytes.Count(head, []byte("\n")))
			return append(docs, more...), err
		}
	}
	dec := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var y yaml.Node
		if err := dec.Decode(&y); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return docs, &SyntaxError{line, "not valid YAML"}
		}
		if n := convert(new(arena), y.Content[0], line-1); !n.IsNull() {
			docs = append(docs, n)
		}
	}
}

func convert(a *arena, y *yaml.Node, offset int) *Node {
	c := children{parent: a.node(Scalar, y.Line+offset, y.Column)}
	switch y.Kind {
	case yaml.MappingNode:
		c.parent.Kind = Map
		for i := 0; i < len(y.Content); i += 2 {
			c.set(y.Content[i].Value, y.Content[i].Line+offset, convert(a, y.Content[i+1], offset))
		}
	case yaml.SequenceNode:
		c.parent.Kind = List
		for _, item := range y.Content {
			c.add(convert(a, item, offset))
		}
	default:
		c.parent.text = y.Value
		if y.Style == yaml.LiteralStyle {
			c.parent.style = literal
		} else if y.Style != 0 {
			c.parent.style = quoted
		} else if isNullWord(y.Value) {
			c.parent.Kind = Null
		}
	}
	return c.endMap()
}

// Scan reads r, whose first line has the number firstLine. It fails only on I/O and on limits.
func (s Scanner[T]) Scan(r io.Reader, firstLine int) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	docs, bad := parse(data, firstLine)
	for _, n := range docs {
		s.flatten(Item{Node: n})
	}
	if bad != nil && s.Bad != nil {
		s.Bad(bad)
	}
	return nil
}

func (s Scanner[T]) flatten(it Item) {
	n := it.Node
	if kind := n.Get("kind").Str(); kind != "" {
		it.APIVersion, it.Kind = n.Get("apiVersion").Str(), kind
	}
	items := n.Get("items")
	if n.child(List).Get("kind") != nil {
		items, it.Kind = n, "List"
	}
	if items == nil || !strings.HasSuffix(it.Kind, "List") {
		s.Emit(s.Decode(it))
		return
	}
	for item := range items.Items() {
		s.flatten(Item{item, it.APIVersion, strings.TrimSuffix(it.Kind, "List"), true})
	}
	if s.EndList != nil {
		s.EndList(ListEnd{it.APIVersion, it.Kind, int(n.Line), n.Get("metadata", "continue").view() != ""})
	}
}
