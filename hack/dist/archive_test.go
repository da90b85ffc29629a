package main

import (
	"archive/zip"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// The Linux archive, the package and the image are run for real in test/e2e.
func TestWindowsArchive(t *testing.T) {
	t.Chdir(t.TempDir())
	err := os.CopyFS(".", fstest.MapFS{
		"built": {Data: []byte("program")}, "LICENSE": {}, "README.md": {}, "docs/a.md": {},
		"deploy/a.yaml": {}, "deploy/a_test.go": {}, "deploy/testdata/b.yaml": {},
	})
	if err != nil {
		t.Fatal(err)
	}
	path, err := packArchive(release{version: "1.2.3", out: "."}, binary{os: "windows", arch: "arm64", path: "built"})
	if err != nil || path != "nodetrust_1.2.3_windows_arm64.zip" {
		t.Fatalf("got %q and error %v", path, err)
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()

	const folder = "nodetrust_1.2.3_windows_arm64/"
	var names []string
	for _, file := range archive.File {
		names = append(names, strings.TrimPrefix(file.Name, folder))
	}
	if want := []string{"nodetrust.exe", "kubectl-nodetrust.exe", "LICENSE", "README.md", "docs/a.md", "deploy/a.yaml"}; !slices.Equal(names, want) {
		t.Errorf("the archive holds %v, want %v", names, want)
	}
	if plugin, err := fs.ReadFile(archive, folder+"kubectl-nodetrust.exe"); string(plugin) != "program" {
		t.Errorf("the plugin holds %q, with error %v", plugin, err)
	}
}

func TestWrongCalls(t *testing.T) {
	for _, c := range []struct{ version, platform, format, want string }{
		{"v1.2.3", "linux/amd64", "archive", "must start with a digit"},
		{"1.2.3", "linux/amd64", "rpm", `unknown format "rpm"`},
		{"1.2.3", "linux", "archive", "want OS/ARCH"},
	} {
		err := release{version: c.version, out: t.TempDir()}.run([]string{c.platform}, []string{c.format})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
