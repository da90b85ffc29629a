package rules_test

import (
	"os"
	"testing"

	"nodetrust/internal/check"
	"nodetrust/internal/load"
	"nodetrust/internal/rules"
)

// BenchmarkCheck is for profiles of the input that NODETRUST_INPUT names.
func BenchmarkCheck(b *testing.B) {
	path := os.Getenv("NODETRUST_INPUT")
	if path == "" {
		b.Skip("NODETRUST_INPUT is not set")
	}
	b.ReportAllocs()
	for b.Loop() {
		ev, err := load.Paths([]string{path}, nil, load.Options{Now: defaultNow})
		if err != nil {
			b.Fatal(err)
		}
		check.Run(ev, rules.All(), check.Options{Now: defaultNow, WarnWithin: check.DefaultWarnWithin})
	}
}
