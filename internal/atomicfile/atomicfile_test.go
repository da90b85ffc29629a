//go:build unix

package atomicfile

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestCommitKeepsModeAndOwner(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	must(t, os.Chmod(path, 0o640))
	owner := os.Getuid()
	if os.Chown(path, 1234, 1234) == nil {
		owner = 1234
	}
	staged, err := Stage("", path, []byte("new"), 0o666)
	must(t, err)
	wantContent(t, path, "old")
	must(t, staged.Commit())
	staged.Discard()
	wantContent(t, path, "new")
	info, err := os.Stat(path)
	must(t, err)
	if uid := int(info.Sys().(*syscall.Stat_t).Uid); info.Mode() != 0o640 || uid != owner {
		t.Errorf("mode %v and owner %d, want 0640 and %d", info.Mode(), uid, owner)
	}
}

func TestDiscardLeavesNothing(t *testing.T) {
	root := t.TempDir()
	staged, err := Stage(root, "/etc/new/file", []byte("new"), 0o644)
	must(t, err)
	staged.Discard()
	if left, _ := os.ReadDir(root); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	if staged.Commit() == nil {
		t.Error("a discarded file was committed")
	}
}

func TestLinksResolveInsideRoot(t *testing.T) {
	outer := t.TempDir()
	root, outside := filepath.Join(outer, "root"), filepath.Join(outer, "outside")
	must(t, os.MkdirAll(filepath.Join(root, "etc"), 0o755))
	must(t, os.WriteFile(outside, []byte("untouched"), 0o644))
	for link, c := range map[string]struct{ target, lands string }{
		"absolute": {outside, outside},
		"climbing": {"../../outside", "outside"},
		"relative": {"file", "etc/file"},
	} {
		path := filepath.Join(root, "etc", link)
		must(t, os.Symlink(c.target, path))
		must(t, Write(root, "/etc/"+link, []byte(link), 0o644))
		wantContent(t, filepath.Join(root, c.lands), link)
		if _, err := os.Readlink(path); err != nil {
			t.Errorf("the %s link was replaced", link)
		}
	}
	wantContent(t, outside, "untouched")
}

func TestRefusals(t *testing.T) {
	root := t.TempDir()
	must(t, os.Symlink("loop", filepath.Join(root, "loop")))
	must(t, os.Mkdir(filepath.Join(root, "folder"), 0o755))
	must(t, syscall.Mkfifo(filepath.Join(root, "pipe"), 0o644))
	for name, want := range map[string]string{
		"loop": "too many levels", "folder": "not a regular file", "pipe": "not a regular file", "pipe/file": "not a directory",
	} {
		if err := Write(root, name, nil, 0o644); err == nil || !strings.Contains(err.Error(), name+": "+want) {
			t.Errorf("Write(%q) = %v, want %q", name, err, want)
		}
		if _, err := Read(root, name, 10); err == nil || !strings.Contains(err.Error(), name+": "+want) {
			t.Errorf("Read(%q) = %v, want %q", name, err, want)
		}
	}
	must(t, Write(root, "four", []byte("1234"), 0o644))
	if data, err := Read(root, "four", 4); string(data) != "1234" {
		t.Errorf("Read at the limit = %q, %v", data, err)
	}
	if _, err := Read(root, "four", 3); err == nil {
		t.Error("Read went past its limit")
	}
}
