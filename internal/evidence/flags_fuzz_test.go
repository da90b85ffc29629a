package evidence

import (
	"slices"
	"strings"
	"testing"
)

// Whatever words come out, quoting them and splitting again must give the same.
func FuzzSplitWords(f *testing.F) {
	for _, text := range []string{`a "b c" d'e f' ""`, `a\ b \"`, `"open`, `end\`, "a\tb\nc"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		words := SplitWords(Value{Text: text})
		var quoted []string
		for _, word := range words {
			quoted = append(quoted, `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word.Text)+`"`)
		}
		if again := SplitWords(Value{Text: strings.Join(quoted, " ")}); !slices.Equal(again, words) {
			t.Fatalf("%q splits into %+v, and once quoted into %+v", text, words, again)
		}
		if !strings.ContainsAny(text, `"'\`) && len(words) != len(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })) {
			t.Fatalf("%q splits into %d words", text, len(words))
		}
	})
}
