package input

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func TestDecodeUndoesEncode(t *testing.T) {
	const text = "name: wéb 😀\r\nkind: Pod\r\n"
	for want, start := range map[Encoding]string{
		UTF8: "na", UTF8BOM: "\xef\xbb\xbfn", UTF16LE: "\xff\xfen\x00", UTF16BE: "\xfe\xff\x00n", UTF16LEBare: "n\x00", UTF16BEBare: "\x00n",
	} {
		raw := want.Encode([]byte(text))
		r, got, err := Decode(iotest.OneByteReader(bytes.NewReader(raw)))
		decoded, _ := io.ReadAll(r)
		if err != nil || got != want || string(decoded) != text || !hasPrefix(raw, start) {
			t.Errorf("%d: got %d, %q, %v from %q", want, got, decoded, err, raw)
		}
	}
}

func TestDecodeTellsBinaryFromText(t *testing.T) {
	for raw, binary := range map[string]bool{
		"":                                   false,
		"# caf\xe9 in Latin-1\n":             false,
		"\x1b[31mred\x1b[0m\a\b\n":           false,
		strings.Repeat("log\n", 99) + "\x00": false,
		"\x7fELF\x02\x01\x01\x00\x00":        true,
		"\x30\x82\x01\x0a\x02\x82\x01":       true,
		"\xff\xfe\x00\x00a\x00\x00\x00":      true,
	} {
		r, _, err := Decode(strings.NewReader(raw))
		if rest, _ := io.ReadAll(r); errors.Is(err, ErrBinary) != binary || string(rest) != raw {
			t.Errorf("%q: got %q, %v", raw, rest, err)
		}
	}
}

// FuzzDecode checks that Encode restores what Decode read without loss.
func FuzzDecode(f *testing.F) {
	for e := range UTF16BEBare + 1 {
		f.Add(e.Encode([]byte("kind: Pod # é😀\r\n")))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		r, e, err := Decode(bytes.NewReader(raw))
		if err != nil {
			return
		}
		text, err := io.ReadAll(r)
		if err != nil || !bytes.ContainsRune(text, utf8.RuneError) && !bytes.Equal(e.Encode(text), raw) {
			t.Fatalf("%q in encoding %d gave %q, %v", raw, e, text, err)
		}
	})
}
