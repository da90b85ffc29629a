// Package backup writes a set of changes to disk, whole or not at all, and takes them back.
//
// A write saves the old files and a manifest, stages every new file, and only then renames them into
// place. Wherever it stops, each file is old or new, and the manifest tells [Undo] which.
package backup

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Folder is the name of the folders that hold backups.
const Folder = ".nodetrust-backup"

// Kind says what is at a path.
type Kind string

// The kinds.
const (
	Absent Kind = "absent"
	File   Kind = "file"
	Link   Kind = "link"
)

// State is what is at a path.
type State struct {
	Kind Kind
	Data string // a file's bytes, or a link's target
}

// Change turns one path from Old to New.
type Change struct {
	// Root is the folder that gets the backup. Name is the path below it, and passes no link.
	Root, Name string
	Old, New   State
	// Like names the file below Root whose mode and owner a new file gets; "" for 0644.
	Like string
}

func (c Change) path() string { return filepath.Join(c.Root, c.Name) }

func (s State) digest() digest {
	switch s.Kind {
	case File:
		sum := sha256.Sum256([]byte(s.Data))
		return digest{Kind: File, SHA256: hex.EncodeToString(sum[:])}
	case Link:
		return digest{Kind: Link, Target: s.Data}
	default:
		return digest{Kind: Absent}
	}
}

// read returns what is at name. It follows no link on the way, not even one that stays inside root.
func read(root *os.Root, name string) (State, error) {
	at := ""
	var info fs.FileInfo
	for part := range strings.SplitSeq(name, string(filepath.Separator)) {
		if info != nil && !info.IsDir() {
			return State{}, fmt.Errorf("%s is a link or a file, where a folder should be", filepath.Join(root.Name(), at))
		}
		at = filepath.Join(at, part)
		var err error
		if info, err = root.Lstat(at); errors.Is(err, fs.ErrNotExist) {
			return State{Kind: Absent}, nil
		} else if err != nil {
			return State{}, err
		}
	}
	switch {
	case info.Mode().IsRegular():
		data, err := root.ReadFile(name)
		return State{File, string(data)}, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		return State{Link, target}, err
	}
	return State{}, errors.New("it is not a regular file")
}

// missingFolders returns the folders above name that do not exist, outermost first, and the
// innermost that does.
func missingFolders(root *os.Root, name string) (missing []string, existing string) {
	for existing = filepath.Dir(name); existing != "."; existing = filepath.Dir(existing) {
		if _, err := root.Lstat(existing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append([]string{existing}, missing...)
	}
	return missing, existing
}

// cause strips the name of a temporary file from err.
func cause(err error) error {
	switch err := err.(type) { //nolint:errorlint // what wraps it says more than the name
	case *fs.PathError:
		return err.Err
	case *os.LinkError:
		return err.Err
	}
	return err
}

// Within reports whether path is dir or lies below it. Both are clean and absolute.
func Within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// Real returns the absolute path without links.
func Real(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}
