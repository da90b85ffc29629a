package doc

import (
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func parseOne(t *testing.T, text string) *Node {
	t.Helper()
	docs, err := Parse([]byte(text))
	if err != nil || len(docs) != 1 {
		t.Fatalf("%q: %d documents, %v", text, len(docs), err)
	}
	return docs[0]
}

func TestAccessors(t *testing.T) {
	n := parseOne(t, "é: {port: 443, text: '0644', mode: 0644, name: web}\nflags: [yes, 'yes', true, ~, {}]\npem: |\n  a\nlist:\n- a\n")
	number := func(key string) []any {
		v, ok := n.Get("é", key).Int()
		return []any{v, ok}
	}
	var flags []bool
	for item := range n.Get("flags").Items() {
		flags = append(flags, item.Bool())
	}
	line, col := n.Get("é", "port").Pos()
	got := []any{
		number("port"), number("text"), number("mode"), number("name"), flags, n.Get("flags").Strs(), n.Len(), line, col,
		n.Get("pem").TextLine(), n.Get("list").TextLine(), n.Get("list").KeyLine(), n.Get("é", "name").Is("web"),
	}
	want := []any{
		[]any{443, true}, []any{644, true}, []any{420, true}, []any{0, false}, []bool{true, false, true, false, false},
		[]string{"yes", "yes", "true"}, 4, 1, 11, 4, 0, 5, true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func TestMissingNodesAreEmpty(t *testing.T) {
	n := parseOne(t, "a: [b]").Get("a", "b", "c")
	_, isInt := n.Int()
	line, _ := n.Pos()
	if !n.IsNull() || n.Str() != "" || n.Strs() != nil || isInt || n.Bool() || n.Len()+line+n.TextLine()+n.KeyLine() != 0 || slices.Collect(n.Items()) != nil {
		t.Error("a missing node has content")
	}
}

func TestKeysAndAliases(t *testing.T) {
	many := strings.Repeat("b: 1\na: 1\n", 20)
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3":                       `{"b": 2, "a": 3}`,
		many + "a: 2":                            `{"b": 1, "a": 2}`,
		"a: &x [1]\nb: *x\nc: &x 2\nd: *x":       `{"a": [1], "b": [1], "c": 2, "d": 2}`,
		"<<: [{a: 1, b: 1}, {a: 2, c: 2}]\nb: 3": `{"a": 1, "b": 3, "c": 2}`,
		"a: 1\n<<: {a: 2}":                       `{"a": 2}`,
		"'<<': a\nb: !!str null":                 `{"<<": "a", "b": "null"}`,
		`{"a": [1,], /b: 2}`:                     `{"a": [1], "/b": 2}`,
	} {
		got, want := parseOne(t, text), parseOne(t, want)
		if !reflect.DeepEqual(plainValue(got), plainValue(want)) || got.Len() != want.Len() {
			t.Errorf("%q: got %v", text, plainValue(got))
		}
	}
}

func TestErrorsNameTheLineAndNoValue(t *testing.T) {
	laughs := "a: &a [x, x]\n"
	for c := 'b'; c < 'z'; c++ {
		laughs += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+",", 9) + "]\n"
	}
	for _, c := range []struct {
		text string
		line int
		msg  string
	}{
		{"a:\n  b: 1\n  c:\n    d: s3cret\n   e: 2\nf: 3\n", 5, "check the indentation"},
		{"a: 1\n---\nb:\n\tc: s3cret\n", 4, "indent with spaces"},
		{"a: 1\nb: 'open s3cret\nc: 2\n", 2, "never closed"},
		{"a: 1\nb: *s3cret\nc: 2\n", 2, "names no anchor"},
		{"a: 1\nb: s3cret\x01\nc: 2\n", 2, "control characters"},
		{"a: 1\nb: [s3cret\nc: 2\n", 2, "expected ',' or ']'"},
		{"a: 1\nb: {{ s3cret }}\n", 2, "template"},
		{"a: &s3cret\n- *s3cret\n", 2, "itself"},
		{"<<: s3cret\n", 1, "needs a map"},
		{"{\n\"a\": 1\n\"b\": \"s3cret\"}", 3, "expected a comma"},
		{"{\n\"a\": \"s3cret\n\n", 2, "not closed"},
		{"{\n\"a\": [\"s3cret\",\n\n", 2, cutOff},
		{laughs, 6, tooAliased},
		{strings.Repeat("- ", maxDepth+1) + "a", 1, tooDeep},
		{"a: " + strings.Repeat("[", 20_000), 1, tooDeep},
		{strings.Repeat(`{"a":`, maxDepth+1), 1, tooDeep},
		{"a: [" + strings.Repeat("b,", maxYAMLMarks) + "]", 1, tooManyFor},
		{`{"a":[` + strings.Repeat("1,", maxNodes+3*lastBlock) + "1]}", 1, tooMany},
	} {
		_, err := Parse([]byte(c.text))
		bad, ok := errors.AsType[*SyntaxError](err)
		if !ok || bad.Line != c.line || !strings.Contains(bad.Msg, c.msg) || strings.Contains(bad.Msg, "s3cret") {
			t.Errorf("%.60q: got %v, want line %d and %q", c.text, err, c.line, c.msg)
		}
	}
}

// endless repeats its text.
type endless string

func (e endless) Read(p []byte) (int, error) {
	if len(p) < len(e) {
		return copy(p, strings.Repeat(" ", len(p))), nil
	}
	return copy(p, strings.Repeat(string(e), len(p)/len(e))), nil
}

func TestLimitsEndEndlessInput(t *testing.T) {
	for _, c := range []struct{ start, repeat, want string }{
		{"a: ", "b", tooLarge},
		{`{"a": "`, "b", tooLarge},
		{"", "\n---\n*a", tooBad},
		{"items:", "\n- a: " + strings.Repeat("b", 2000), tooHeld},
	} {
		_, err := record(io.MultiReader(strings.NewReader(c.start), endless(c.repeat)), batchSize/2, brief)
		if bad, ok := errors.AsType[*SyntaxError](err); !ok || bad.Msg != c.want {
			t.Errorf("%q: got %v, want %q", c.start, err, c.want)
		}
	}
}
