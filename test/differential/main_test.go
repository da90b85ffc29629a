// Package differential compares nodetrust with the real programs on random cases. Each family has a
// generator, an oracle that runs the real program and none of nodetrust, and a comparison.
//
// NODETRUST_DIFFERENTIAL is the least number of cases in all. NODETRUST_SEED repeats a run.
package differential

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

const (
	envCases = "NODETRUST_DIFFERENTIAL"
	envSeed  = "NODETRUST_SEED"
	// envCounts is the folder in which each lab, a process of its own, leaves its counts.
	envCounts = "NODETRUST_DIFFERENTIAL_COUNTS"
)

var totalCases, seed uint64

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func run(m *testing.M) (err error) {
	// A quick run is always the same, so that it fails only for what a change did. A long one explores.
	defaultSeed := uint64(1)
	if os.Getenv(envCases) != "" {
		defaultSeed = rand.Uint64N(1e9)
	}
	if seed, err = setting(envSeed, defaultSeed); err != nil {
		return err
	}
	if totalCases, err = setting(envCases, 60); err != nil {
		return err
	}
	if os.Getenv(envCounts) != "" {
		m.Run()
		return nil
	}
	dir, err := os.MkdirTemp("", "differential")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Setenv(envCounts, dir); err != nil {
		return err
	}
	m.Run()
	return printTotal(dir)
}

// setting reads a number from a variable, and passes it on to the labs.
func setting(name string, fallback uint64) (uint64, error) {
	text := cmp.Or(os.Getenv(name), strconv.FormatUint(fallback, 10))
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s must be a whole number, not %q", name, text)
	}
	return n, os.Setenv(name, text)
}

func printTotal(dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var total counts
	for _, file := range files {
		var c counts
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err = cmp.Or(err, json.Unmarshal(data, &c)); err != nil {
			return err
		}
		fmt.Printf("%-16s %v\n", file.Name(), c)
		total.Cases, total.Disagreements = total.Cases+c.Cases, total.Disagreements+c.Disagreements
	}
	fmt.Printf("%d cases, %d disagreements (%s=%d)\n", total.Cases, total.Disagreements, envSeed, seed)
	return nil
}
