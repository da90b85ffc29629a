package repair

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// block is a run of changed lines. Lines count from 0.
type block struct{ old, removed, new, added int }

// blocks compares two texts by lines.
func blocks(oldText, newText string) []block {
	var all []block
	at, line, growth := 0, 0, 0
	for _, e := range lineEdits(oldText, newText) {
		line += strings.Count(oldText[at:e.Start], "\n")
		b := block{line, len(splitLines(oldText[e.Start:e.End])), line + growth, len(splitLines(e.New))}
		at, growth = e.Start, growth+b.added-b.removed
		all = append(all, b)
	}
	return all
}

// lineEdits looks again at each difference, because udiff gives up after a hundred changed lines
// and reports all between them as one.
func lineEdits(oldText, newText string) []udiff.Edit {
	edits := udiff.Lines(oldText, newText)
	if len(edits) < 2 {
		return edits
	}
	var all []udiff.Edit
	for _, e := range edits {
		for _, inner := range lineEdits(oldText[e.Start:e.End], e.New) {
			all = append(all, udiff.Edit{Start: e.Start + inner.Start, End: e.Start + inner.End, New: inner.New})
		}
	}
	return all
}

func splitLines(text string) []string { return slices.Collect(strings.Lines(text)) }
