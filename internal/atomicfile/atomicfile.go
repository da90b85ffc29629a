// Package atomicfile replaces files so that a reader, or a host that lost power, sees the old
// content or the new and never a part. Names resolve inside a root folder and cannot leave it; an
// empty root makes them ordinary paths. A symlink stays, and the file that it leads to is replaced.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Staged is new content that is on disk but not yet in place. Staging every file before committing
// any keeps a full disk or a missing permission from leaving a change half made.
type Staged struct {
	root       *os.Root // nil once committed or discarded
	name, temp string
	madeDirs   []string // outermost first
}

// Write stages and commits one file.
func Write(root, name string, data []byte, perm fs.FileMode) error {
	staged, err := Stage(root, name, data, perm)
	if err != nil {
		return err
	}
	return staged.Commit()
}

// Stage writes data beside the file that name leads to, and makes missing folders. An existing file
// lends its mode, owner, ACL and SELinux label; a new one gets perm. Call Commit or Discard next.
func Stage(root, name string, data []byte, perm fs.FileMode) (*Staged, error) {
	dir, inside, err := open(root, name)
	if err != nil {
		return nil, writeError(filepath.Join(root, name), err)
	}
	s := &Staged{root: dir, name: inside}
	if err := s.stage(data, perm); err != nil {
		defer s.Discard()
		return nil, writeError(s.path(), err)
	}
	return s, nil
}

func (s *Staged) stage(data []byte, perm fs.FileMode) error {
	old, err := s.root.Lstat(s.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = s.makeDir(filepath.Dir(s.name))
	case err == nil && !old.Mode().IsRegular():
		err = errors.New("not a regular file")
	}
	if err != nil {
		return err
	}
	// The leading dot keeps the kubelet from running the file, should it lie among static pods.
	temp := filepath.Join(filepath.Dir(s.name), ".nodetrust-"+rand.Text())
	file, err := s.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	s.temp = temp
	return errors.Join(s.fill(file, data, perm, old), file.Close())
}

func (s *Staged) fill(file *os.File, data []byte, perm fs.FileMode, old fs.FileInfo) error {
	_, err := file.Write(data)
	if err != nil {
		return err
	}
	if old != nil {
		err = KeepMetadata(file, s.path(), old)
	} else {
		err = file.Chmod(perm)
	}
	if err != nil {
		return err
	}
	return file.Sync()
}

func (s *Staged) makeDir(dir string) error {
	if _, err := s.root.Lstat(dir); dir == "." || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := s.root.Mkdir(dir, 0o755); err != nil {
		return err
	}
	s.madeDirs = append(s.madeDirs, dir)
	return nil
}

// Commit puts the new content in place and waits until that would survive a crash.
func (s *Staged) Commit() error {
	if s.root == nil {
		return fs.ErrClosed
	}
	defer s.Discard()
	if err := s.root.Rename(s.temp, s.name); err != nil {
		return writeError(s.path(), err)
	}
	entries := slices.Concat(s.madeDirs, []string{s.name})
	s.temp, s.madeDirs = "", nil
	for _, entry := range entries {
		if err := syncDir(s.root, filepath.Dir(entry)); err != nil {
			return writeError(s.path(), err)
		}
	}
	return nil
}

// Discard removes what Stage made. After Commit it does nothing, so it can be deferred.
func (s *Staged) Discard() {
	if s.root == nil {
		return
	}
	if s.temp != "" {
		_ = s.root.Remove(s.temp)
	}
	for _, dir := range slices.Backward(s.madeDirs) {
		_ = s.root.Remove(dir) // fails, as it should, once something else lies there
	}
	_ = s.root.Close()
	s.root = nil
}

func (s *Staged) path() string { return filepath.Join(s.root.Name(), s.name) }

// writeError names the user's file in place of the temporary one.
func writeError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok && inner.Op != "chown" {
		err = inner.Err
	} else if inner, ok := errors.AsType[*os.LinkError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
