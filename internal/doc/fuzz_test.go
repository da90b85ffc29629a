package doc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"go.yaml.in/yaml/v3"
)

// kubectlStyle holds what the block parser must read by itself.
var kubectlStyle = []string{
	"a: b\nc:\n  d: 1\n  e:\n  - f\n  - g: h\n    i: null\n  - - j\n    - k\n  -\nl: {}\nm: []\nn:\n",
	"# head\nb: 1 # line\n\n  # deep\na:   # none\n  -   x: ~\n      y: a#b\nb: 2",
	"f:metadata:\n  .: {}\n  k:{\"type\":\"Ready\"}:\n    'a b': \"c\"\n    \"é\": ü\n    ö: x\n",
	"args:\n- --a=b:c\n- -v\n- :80\n- http://a/b?c\n",
	"message: a long\n  text - that\n\n  was wrapped\nnext: 'it''s\n\n  wrapped '\nlast: \"a\\tb\\u00e9\\x41 \\\n  \\ c\n  d\\\"\"\n",
	"a: |\n  one\n\n   two\n  # three\n\nb: |-\n  x\ty\nc: |+\n  z\n\nd: |2\n    deep\n  flat\ne: >\n  f\n  g\n\n   h\n  i\nj:\n- |\n k\n- >-\n\n  l\n",
	"  a:\n    b\n  c:\n    'd'\n",
}

// reference parses text as one YAML document, with nothing of ours before yaml.v3.
func reference(text string) (*Node, bool) {
	var y yaml.Node
	d := yaml.NewDecoder(strings.NewReader(text))
	if d.Decode(&y) != nil || !errors.Is(d.Decode(new(yaml.Node)), io.EOF) {
		return nil, false
	}
	c := converter{arena: new(arena), anchors: anchors{}, start: piece{text: text, line: 1 + preambleLines, col: 1}}
	n := c.convert(y.Content[0], 0)
	return n, c.err == nil
}

func TestBlockParserReadsKubectlStyle(t *testing.T) {
	for _, text := range kubectlStyle {
		if parseBlock(new(arena), text, 1) == nil {
			t.Errorf("gave up on %q", text)
		}
	}
}

func sameAsYAML(t *testing.T, text string) {
	got := parseBlock(new(arena), text, 1)
	if got.IsNull() {
		return
	}
	if want, ok := reference(text); !ok || dump(got) != dump(want) {
		t.Fatalf("%q\n got %s\nwant %s", text, dump(got), dump(want))
	}
}

// FuzzBlock checks that whatever the block parser accepts, yaml.v3 reads to the same tree.
func FuzzBlock(f *testing.F) {
	for _, text := range kubectlStyle {
		f.Add(text)
	}
	f.Fuzz(sameAsYAML)
}

// FuzzBlockTokens does so on text made of YAML's own tokens, which random bytes seldom form.
func FuzzBlockTokens(f *testing.F) {
	tokens := []string{
		"\n", "\n ", "\n  ", "\n   ", "\n    ", " ", "a: ", "b:", "c", "- ", "-", ":", "#", " #", "'", `"`, `\`, "|", ">", "+", "2",
		"{}", "[]", "é", "\t", "null", "---", "...", "?", "&", "\n- ", "\n  d: ",
	}
	f.Add([]byte{6, 17, 2, 8, 0, 7, 30, 6, 14, 8, 4, 14, 0})
	f.Fuzz(func(t *testing.T, picks []byte) {
		var text strings.Builder
		for _, pick := range picks {
			text.WriteString(tokens[int(pick)%len(tokens)])
		}
		sameAsYAML(t, text.String())
	})
}

// FuzzJSON holds the JSON parser to the values of encoding/json and the positions of yaml.v3.
func FuzzJSON(f *testing.F) {
	f.Add("{\n  \"é\": [1, -0.5e+3, true, null, {}],\n  \"b\": \"\\u00e9\\n\\\"\", \"b\": []\n}")
	f.Add(`["\ud83d\ude00\ud83d\/", 01]`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseJSON(new(arena), text, 1, 1)
		if valid := json.Valid([]byte(text)); valid != (err == nil) && (err == nil || err.Msg != tooDeep) {
			t.Fatalf("%q: valid is %t, but got %v", text, valid, err)
		}
		if err != nil {
			return
		}
		var want any
		d := json.NewDecoder(strings.NewReader(text))
		d.UseNumber()
		if err := d.Decode(&want); err != nil || !reflect.DeepEqual(plainValue(got), asText(want)) {
			t.Fatalf("%q: got %#v, want %#v, %v", text, plainValue(got), want, err)
		}
		// Only YAML takes these for line breaks.
		if want, ok := reference(text); ok && !strings.ContainsAny(text, "\r\u0085\u2028\u2029") && dump(got) != dump(want) {
			t.Fatalf("%q\n got %s\nwant %s", text, dump(got), dump(want))
		}
	})
}

func asText(v any) any {
	switch v := v.(type) {
	case []any:
		for i := range v {
			v[i] = asText(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = asText(v[key])
		}
	case bool, json.Number:
		return fmt.Sprint(v)
	}
	return v
}

// FuzzScan checks that no input panics or hangs, and that the size of reads changes nothing.
func FuzzScan(f *testing.F) {
	for _, c := range scanCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = Parse([]byte(text))
		for _, wholeUpTo := range []int{0, math.MaxInt} {
			want, _ := record(strings.NewReader(text), wholeUpTo, inFull)
			got, _ := record(iotest.OneByteReader(strings.NewReader(text)), wholeUpTo, inFull)
			if !slices.Equal(got, want) {
				t.Fatalf("%q\n got %q\nwant %q", text, got, want)
			}
		}
	})
}

// FuzzSplit writes any value as the items of a list, in each shape, and checks that cutting the
// list up gives the same items and positions as parsing it whole.
func FuzzSplit(f *testing.F) {
	for _, text := range kubectlStyle {
		f.Add(text)
	}
	f.Add(`{"a": "}\n{", "items": ["- b", "]", "---"], "kind": "List"}`)
	f.Fuzz(func(t *testing.T, text string) {
		n, ok := reference(text)
		if !ok || n.Kind != Map {
			return
		}
		list := map[string]any{"apiVersion": "v1", "kind": "PodList", "items": []any{plainValue(n), plainValue(n)}}
		for _, marshal := range []func(any) ([]byte, error){
			yaml.Marshal, json.Marshal, func(v any) ([]byte, error) { return json.MarshalIndent(v, "", " ") },
		} {
			data, err := marshal(list)
			// Of our ways to read it, only yaml.v3's counts these as lines.
			if err != nil || bytes.ContainsAny(data, "\u0085\u2028\u2029") {
				continue
			}
			whole, ok := reference(string(data))
			if !ok {
				continue
			}
			var want []string
			for _, ev := range (&Scanner[string]{Decode: inFull}).flatten(nil, typed(whole, "", "")) {
				if ev.end == nil {
					want = append(want, ev.value)
				}
			}
			got, err := record(bytes.NewReader(data), 0, inFull)
			got = slices.DeleteFunc(got, func(call string) bool { return strings.HasPrefix(call, "end ") })
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s\n got %q, %v\nwant %q", data, got, err, want)
			}
		}
	})
}
