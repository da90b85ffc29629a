package input

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// listing walks and describes each entry. It skips folders that are named "skip".
func listing(t *testing.T, stdin io.Reader, paths ...string) []string {
	t.Helper()
	var all []string
	err := Walk(paths, stdin, func(e Entry) error {
		about := e.Path
		if e.Named {
			about += "*"
		}
		switch {
		case e.Err != nil:
			about += " ! " + e.Err.Error()
		case e.Kind == Dir:
			about += "/"
		case e.Kind == Symlink:
			about += " -> " + e.Target
		default:
			about += content(e)
		}
		if all = append(all, about); strings.HasSuffix(about, "skip/") {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func content(e Entry) string {
	r, err := e.Open()
	if err != nil {
		return " ! " + err.Error()
	}
	defer func() { _ = r.Close() }()
	text, err := io.ReadAll(r)
	if err != nil {
		return " ! " + err.Error()
	}
	return " = " + string(text[:min(len(text), 20)])
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

// inFolder moves to a new folder with the given files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestWalk(t *testing.T) {
	inFolder(t, map[string]string{"b": "1", "a/é x": "2", "a/skip/c": "", ".git/d": "", "a/.nodetrust-backup/e": ""})
	expect(t, listing(t, nil, "."), ".*/", "a/", "a/skip/", "a/é x = 2", "b = 1")
	expect(t, listing(t, strings.NewReader("3"), "./a/é x", "-", "b", "a/", "a/../b", "-"), "-* = 3", "b* = 1", "a*/", "a/skip/", "a/é x* = 2")
	expect(t, listing(t, nil, "a", "a/skip/c"), "a*/", "a/skip/", "a/é x = 2", "a/skip/c* = ")
}

func TestWalkPassesErrorsOn(t *testing.T) {
	inFolder(t, nil)
	err := Walk([]string{"missing", "."}, nil, func(e Entry) error { return e.Err })
	if !errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "missing") {
		t.Errorf("got %v", err)
	}
}
