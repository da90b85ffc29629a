//go:build unix

package backup

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	noon    = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	nothing = State{Kind: Absent}
)

func file(data string) State { return State{File, data} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// changesIn returns one change of each kind, in two roots below dir.
func changesIn(dir string) []Change {
	a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	return []Change{
		{a, "manifests/pod.yaml", file("old pod"), file("new pod"), "manifests/pod.yaml"},
		{a, "etc/default/kubelet", nothing, file("A=b\n"), ""},
		{b, "pki/client-1.pem", nothing, file("key"), "pki/client.pem"},
		{b, "pki/client.pem", file("key"), State{Link, "client-1.pem"}, "pki/client.pem"},
		{b, "large", file("old"), file(strings.Repeat("new", 100_000)), "large"},
	}
}

// plant makes the files that the changes expect.
func plant(t *testing.T, dir string) []Change {
	t.Helper()
	changes := changesIn(dir)
	for _, c := range changes {
		if c.Old.Kind == File {
			must(t, os.MkdirAll(filepath.Dir(c.path()), 0o755))
			must(t, os.WriteFile(c.path(), []byte(c.Old.Data), 0o600))
			must(t, os.Chmod(c.path(), 0o640))
			if os.Geteuid() == 0 {
				_ = os.Chown(c.path(), 1234, 5678) // a user namespace may lack these
			}
		}
	}
	return changes
}

func tempDir(t *testing.T) string {
	dir, err := Real(t.TempDir())
	must(t, err)
	return dir
}

// tree describes all that is below dir.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var data []byte
		if target, err := os.Readlink(path); err == nil {
			data = []byte(target)
		} else if !info.IsDir() {
			data, _ = os.ReadFile(path)
		}
		owner := info.Sys().(*syscall.Stat_t)
		all[strings.TrimPrefix(path, dir)] = fmt.Sprintf("%v %d:%d %d %.40q", info.Mode(), owner.Uid, owner.Gid, len(data), data)
		return nil
	}))
	return all
}

func wantTree(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if got := tree(t, dir); !maps.Equal(got, want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func stateOf(t *testing.T, c Change) State {
	t.Helper()
	root, err := os.OpenRoot(c.Root)
	must(t, err)
	defer func() { _ = root.Close() }()
	state, err := read(root, c.Name)
	must(t, err)
	return state
}

func TestWriteAndUndo(t *testing.T) {
	dir := tempDir(t)
	changes := plant(t, dir)
	before := tree(t, dir)
	folders, err := Write(changes, noon)
	must(t, err)
	for _, c := range changes {
		if stateOf(t, c) != c.New {
			t.Errorf("%s was not written", c.Name)
		}
	}
	after := tree(t, dir)
	metadata := func(description string) string { return strings.Join(strings.Fields(description)[:2], " ") }
	for now, was := range map[string]string{"/a/manifests/pod.yaml": "/a/manifests/pod.yaml", "/b/pki/client-1.pem": "/b/pki/client.pem"} {
		if metadata(after[now]) != metadata(before[was]) {
			t.Errorf("%s is %s, but was %s", now, after[now], before[was])
		}
	}
	if len(folders) != 2 || !strings.HasPrefix(after["/a/"+Folder], "drwx------") || !strings.HasPrefix(after["/a/etc/default/kubelet"], "-rw-r--r--") {
		t.Errorf("backups in %v; files: %v", folders, after)
	}

	// A second write is undone first, though the clock went back.
	second := Change{changes[0].Root, changes[0].Name, changes[0].New, file("newer"), changes[0].Name}
	_, err = Write([]Change{second}, noon.Add(-time.Hour))
	must(t, err)
	_, err = Undo([]string{second.path()}, false)
	must(t, err)
	wantTree(t, dir, after)

	done, err := Undo([]string{dir}, false)
	must(t, err)
	wantTree(t, dir, before)
	if len(done.Restored) != 3 || len(done.Removed) != 2 {
		t.Errorf("%+v", done)
	}
	if _, err := Undo([]string{dir}, false); !errors.Is(err, ErrNone) {
		t.Errorf("a further undo: %v", err)
	}
}

func TestRefusedWriteChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		want  string
		spoil func(dir string) error
	}{
		"changed":          {"changed since it was read", func(dir string) error { return os.WriteFile(dir+"/b/large", []byte("OLD"), 0) }},
		"appeared":         {"changed since it was read", func(dir string) error { return os.WriteFile(dir+"/b/pki/client-1.pem", nil, 0o600) }},
		"read-only file":   {"it is read-only", func(dir string) error { return os.Chmod(dir+"/b/large", 0o444) }},
		"read-only folder": {"folder is read-only", func(dir string) error { return os.Chmod(dir+"/b/pki", 0o555) }},
		"linked folder":    {"is a link", func(dir string) error { return os.Symlink(dir, dir+"/a/etc") }},
		"linked backups":   {"is no folder", func(dir string) error { return os.Symlink("pki", dir+"/b/"+Folder) }},
	} {
		t.Run(name, func(t *testing.T) {
			dir := tempDir(t)
			changes := plant(t, dir)
			must(t, c.spoil(dir))
			defer func() { _ = os.Chmod(dir+"/b/pki", 0o755) }()
			before := tree(t, dir)
			if _, err := Write(changes, noon); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			wantTree(t, dir, before)
		})
	}
}

func TestChangeDuringTheWriteTakesItBack(t *testing.T) {
	dir := tempDir(t)
	changes := plant(t, dir)
	last := changes[len(changes)-1]
	before := tree(t, dir)
	defer func() { step = func() {} }()
	step = func() {
		if stateOf(t, changes[3]).Kind == Link {
			must(t, os.WriteFile(last.path(), []byte("OLD"), 0))
		}
	}
	if _, err := Write(changes, noon); err == nil || !strings.Contains(err.Error(), "nothing was changed") {
		t.Errorf("got %v", err)
	}
	before["/b/large"] = strings.Replace(before["/b/large"], "old", "OLD", 1)
	wantTree(t, dir, before)
}

func TestOneWriteAtATime(t *testing.T) {
	changes := plant(t, tempDir(t))
	var other roots
	defer other.close()
	_, err := other.open(changes[0].Root)
	must(t, err)
	if _, err := Write(changes, noon); err == nil || !strings.Contains(err.Error(), "another nodetrust") {
		t.Errorf("got %v", err)
	}
}

func TestUndoGuardsLaterChanges(t *testing.T) {
	dir := tempDir(t)
	changes := plant(t, dir)
	_, err := Write(changes, noon)
	must(t, err)
	must(t, os.WriteFile(changes[0].path(), []byte("mine"), 0))
	edited := tree(t, dir)

	_, err = Undo([]string{dir}, false)
	if changed, ok := errors.AsType[*ChangedError](err); !ok || len(changed.Paths) != 1 || changed.Paths[0] != changes[0].path() {
		t.Fatalf("got %v", err)
	}
	wantTree(t, dir, edited)

	done, err := Undo([]string{dir}, true)
	must(t, err)
	if kept, _ := os.ReadFile(done.Kept[0]); string(kept) != "mine" || stateOf(t, changes[0]) != changes[0].Old {
		t.Errorf("kept %q, and left %v", kept, stateOf(t, changes[0]))
	}
}

// The fixture is a promise: every later nodetrust must undo a backup of format version 1.
func fixture(t *testing.T) (dir, manifest string) {
	dir = tempDir(t)
	data, err := os.ReadFile("testdata/version-1.json")
	must(t, err)
	backup := Folder + "/0001-20260301T120000.000000Z/"
	for name, content := range map[string]string{
		backup + "MANIFEST": string(data), backup + "1-pod.yaml.orig": "old pod", backup + "4-client.pem.orig": "key",
		"manifests/pod.yaml": "new pod", "etc/default/kubelet": "A=b\n", "pki/client-1.pem": "key",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	must(t, os.Symlink("client-1.pem", dir+"/pki/client.pem"))
	return dir, filepath.Join(dir, backup, "MANIFEST")
}

func TestFormatVersion1(t *testing.T) {
	dir, manifest := fixture(t)
	want, _ := os.ReadFile(manifest)
	_, err := Undo([]string{dir}, false)
	must(t, err)

	changes := changesIn(dir)[:4]
	for i := range changes {
		if changes[i].Root = dir; stateOf(t, changes[i]) != changes[i].Old {
			t.Errorf("%s was not restored", changes[i].Name)
		}
	}
	_, err = Write(changes, noon)
	must(t, err)
	if got, _ := os.ReadFile(manifest); string(got) != string(want) {
		t.Errorf("the format has changed:\n%s", got)
	}
}

func TestUndoDistrustsTheBackup(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`"version": 1`, `"version": 2`, "newer nodetrust"},
		{`"files": [`, `"files": `, "damaged"},
		{`"manifests/pod.yaml"`, `"../pod.yaml"`, "not below"},
		{`"etc",`, `"/etc",`, "not below"},
		{`"1-pod.yaml.orig"`, `"../../pki/client-1.pem"`, "damaged"},
		{`"1-pod.yaml.orig"`, `"4-client.pem.orig"`, "missing or damaged"},
	} {
		dir, manifest := fixture(t)
		data, _ := os.ReadFile(manifest)
		must(t, os.WriteFile(manifest, []byte(strings.Replace(string(data), c.old, c.new, 1)), 0))
		before := tree(t, dir)
		if _, err := Undo([]string{dir}, true); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.want)
		}
		wantTree(t, dir, before)
	}
}
