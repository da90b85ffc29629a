//go:build linux

// Bench measures `nodetrust check` on large dumps and on one node's files. With KUBE_LINTER set to
// that program's path, it runs the peer on the same dumps.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"
)

func main() {
	count := flag.Int("objects", 50000, "the size of the large dumps")
	runs := flag.Int("runs", 5, "how often nodetrust runs on each dump; the median counts")
	flag.Parse()
	dir, err := os.MkdirTemp("", "nodetrust-bench-")
	if err != nil {
		log.Fatal(err)
	}
	err = bench(dir, *count, max(*runs, 1))
	if err := cmp.Or(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func bench(dir string, count, runs int) error {
	program, large, small := filepath.Join(dir, "nodetrust"), filepath.Join(dir, "large"), filepath.Join(dir, "small")
	if out, err := exec.Command("go", "build", "-o", program, "./cmd/nodetrust").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	fmt.Fprintf(os.Stderr, "Writing dumps of %d and %d objects\n", count, count/10)
	if err := cmp.Or(writeDumps(large, count), writeDumps(small, count/10)); err != nil {
		return err
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "shape\tsize\tnodetrust\tmemory\tagainst a tenth\tkube-linter\tmemory\tratio")
	for _, shape := range shapes {
		check := []string{program, "check", "--now", now.Format(time.RFC3339), "-"}
		ours, err := median(runs, large+"."+shape, 0, check...)
		if err != nil {
			return err
		}
		tenth, err := median(runs, small+"."+shape, 0, check...)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%s\t%d MB\t%s\t%.1f times", shape, ours.input/1e6, ours, ours.seconds/tenth.seconds)
		if peer := os.Getenv("KUBE_LINTER"); peer != "" {
			theirs, err := median(1, large+"."+shape, 0, peer, "lint", "--do-not-auto-add-defaults", "--include", "no-liveness-probe", "-")
			if err != nil {
				return err
			}
			fmt.Fprintf(table, "\t%s\t%.0f times", theirs, theirs.seconds/ours.seconds)
		}
		fmt.Fprintln(table)
	}
	if err := table.Flush(); err != nil {
		return err
	}

	if err := exec.Command(program, "demo", "aws", "--keep", dir).Run(); err != nil {
		return fmt.Errorf("demo: %w", err)
	}
	node, err := median(31, os.DevNull, 1, program, "check", filepath.Join(dir, "aws"))
	fmt.Printf("\nOne node's files, start-up included: %.0f ms\n", node.seconds*1000)
	return err
}

type measure struct {
	seconds     float64
	peak, input int64 // in bytes
}

func (m measure) String() string { return fmt.Sprintf("%.2f s\t%d MiB", m.seconds, m.peak>>20) }

// median runs a command that must end with the given status, with a file as its standard input.
func median(runs int, stdin string, status int, argv ...string) (measure, error) {
	var all []measure
	for range runs {
		in, err := os.Open(stdin)
		if err != nil {
			return measure{}, err
		}
		info, _ := in.Stat()
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Stdin = in
		start := time.Now()
		out, err := cmd.CombinedOutput()
		took := time.Since(start)
		in.Close()
		if cmd.ProcessState.ExitCode() != status {
			return measure{}, fmt.Errorf("%s: want status %d: %v\n%.2000s", cmd, status, err, out)
		}
		all = append(all, measure{took.Seconds(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10, info.Size()})
	}
	slices.SortFunc(all, func(a, b measure) int { return cmp.Compare(a.seconds, b.seconds) })
	return all[len(all)/2], nil
}
