package report

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func printed(style Style, use func(*Printer)) string {
	var out strings.Builder
	use(NewPrinter(&out, style))
	return out.String()
}

func TestClean(t *testing.T) {
	for in, want := range map[string]string{
		`plain "naïve" 節点 \n`: `plain "naïve" 節点 \n`,
		"\x1b[2J\r\n\t":       `\x1b[2J\r\n\t`,
		"a\u202eb\u200b":      `a\u202eb\u200b`,
		"\u009b\x9b\x7f":      `\u009b\x9b\x7f`,
	} {
		if got := Clean(in); got != want {
			t.Errorf("Clean(%q) = %s, want %s", in, got, want)
		}
	}
}

func TestWrappingKeepsTextAndCommands(t *testing.T) {
	unit := rapid.StringMatching("[a-z節.]{1,30}|`[a-z][a-z  ]{0,90}[a-z]`[.,]?")
	rapid.Check(t, func(t *rapid.T) {
		units := rapid.SliceOfN(unit, 1, 30).Draw(t, "units")
		style := Style{Width: rapid.IntRange(minWidth, maxWidth).Draw(t, "width")}
		got := printed(style, func(p *Printer) { p.Paragraph(strings.Join(units, " ")) })
		lines := strings.Split(strings.TrimSuffix(got, "\n"), "\n")
		if strings.Join(lines, " ") != strings.Join(units, " ") {
			t.Fatalf("the text changed:\n%s", got)
		}
		for _, line := range lines {
			wide := len([]rune(line))+strings.Count(line, "節") > style.Width
			if strings.Count(line, "`")%2 != 0 || wide && !slices.Contains(units, line) {
				t.Fatalf("bad line %q", line)
			}
		}
	})
}

func TestColourChangesNoWords(t *testing.T) {
	coloured := sampleOptions
	coloured.Style.Color = true
	got := render(t, "text", sample(), coloured)
	if !strings.Contains(got, "\x1b[1;31m✗\x1b[0m") || !strings.Contains(got, "\x1b[36mnodetrust fix cp-1 worker-1\x1b[0m") {
		t.Errorf("no colour in %q", got)
	}
	got = regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(got, "")
	want := strings.ReplaceAll(render(t, "text", sample(), sampleOptions), "`", "")
	if !slices.Equal(strings.Fields(got), strings.Fields(want)) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestDiff(t *testing.T) {
	const diff = "--- a\n+++ b\n@@ -1,3 +1,3 @@\n \n-\told  \r\n+new\r\n"
	if got := printed(Style{}, func(p *Printer) { p.Indent(4).Diff(diff) }); got != diff {
		t.Errorf("patch could not apply %q", got)
	}
	got := printed(Style{Color: true}, func(p *Printer) { p.Diff("-a\r\x1b[K\n+b\n") })
	if want := "\x1b[31m-a\\r\\x1b[K\x1b[0m\n\x1b[32m+b\x1b[0m\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestVoice(t *testing.T) {
	got := printed(Style{}, func(p *Printer) {
		p.Heading("Demo")
		p.Gap()
		p.Gap()
		p.Command("nodetrust fix .")
		p.Success("Repaired")
		p.Indent(2).Failure("Left")
		p.Gap()
	})
	if want := "Demo\n\n$ nodetrust fix .\n✓ Repaired\n  ✗ Left\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMarkdown(t *testing.T) {
	page := strings.Join([]string{
		"# The title", "", "One **bold** paragraph on", "two lines, with `a ** b`, [a page](other.md) and [a site](https://example.test/a).",
		"", "## Repair", "", "1. First, a step that is long enough to need a second line when it is", "   printed at eighty columns.",
		"2. Then:", "", "   ```yaml", "   a:", "", "     # b", "   ```", "", "- one", "  - inner", "", "Or:", "", "    kubectl get csr", "",
		"| Cause | Error |", "|---|---|", "| Old | `a \\| b` |",
	}, "\n")
	golden(t, "page.txt", printed(Style{}, func(p *Printer) { p.Markdown(page) }))
}
