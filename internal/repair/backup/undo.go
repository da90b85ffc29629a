package backup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ErrNone says that no backup holds any of the paths.
var ErrNone = errors.New("there is no backup of these paths")

// ChangedError says that files are neither as a write found them nor as it left them.
type ChangedError struct {
	Paths   []string
	Backups []string
}

func (e *ChangedError) Error() string {
	return "changed since the repair: " + strings.Join(e.Paths, ", ")
}

// Undone is what [Undo] did.
type Undone struct {
	Time              time.Time // of the write
	Restored, Removed []string
	// Kept holds the copies of later changes that force overwrote.
	Kept []string
}

// Undo takes back the last write that touched any of the paths, and removes its backup. A file that
// was changed since stops it with a [*ChangedError], unless force is set.
func Undo(paths []string, force bool) (*Undone, error) {
	var roots roots
	defer roots.close()
	paths = slices.Clone(paths)
	for i, path := range paths {
		var err error
		if paths[i], err = Real(path); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, cause(err))
		}
	}
	var stores []*store
	for _, dir := range candidates(paths) {
		root, err := roots.open(dir)
		if err != nil {
			return nil, err
		}
		s, err := latest(root, paths)
		if err != nil {
			return nil, fmt.Errorf("cannot use the backup in %s: %w", filepath.Join(dir, Folder), err)
		}
		if s != nil {
			stores = append(stores, s)
		}
	}
	if len(stores) == 0 {
		return nil, ErrNone
	}
	last := slices.MaxFunc(stores, func(a, b *store) int { return a.manifest.Time.Compare(b.manifest.Time) })
	return undo(slices.DeleteFunc(stores, func(s *store) bool { return s.id != last.id }), force)
}

// searchDepth is how far below a path its backups are looked for. They lie where the paths of the
// write were, so this only has to find `fix --write a/b` from `fix --undo .`.
const searchDepth = 4

// candidates returns the folders above and below the paths that hold backups.
func candidates(paths []string) []string {
	var dirs []string
	look := func(dir string) {
		info, err := os.Lstat(filepath.Join(dir, Folder))
		if err != nil || !info.IsDir() {
			return
		}
		if parent, err := os.Lstat(dir); err == nil && trusted(info, parent) {
			dirs = append(dirs, dir)
		}
	}
	for _, path := range paths {
		for dir := path; dir != filepath.Dir(dir); {
			dir = filepath.Dir(dir)
			if _, err := os.ReadDir(filepath.Join(dir, Folder)); err == nil { // others' are none of our business
				look(dir)
			}
		}
		_ = filepath.WalkDir(path, func(dir string, e fs.DirEntry, err error) error {
			if err != nil || !e.IsDir() {
				return nil //nolint:nilerr // a folder that cannot be read holds no backup of ours
			}
			look(dir)
			if dir == "/proc" || dir == "/sys" || strings.Count(dir[len(path):], string(filepath.Separator)) >= searchDepth {
				return filepath.SkipDir
			}
			return nil
		})
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// latest returns the last backup in root that holds one of the paths, or nil.
func latest(root *os.Root, paths []string) (*store, error) {
	ids, err := list(root)
	if err != nil {
		return nil, err
	}
	sweep(root, ids)
	_ = root.Remove(Folder) // if nothing was ever put in it
	for _, id := range slices.Backward(ids) {
		s := &store{root: root, id: id}
		if err := s.load(); err != nil {
			return nil, err
		}
		asked := func(e entry) bool {
			return slices.ContainsFunc(paths, func(path string) bool { return Within(filepath.Join(root.Name(), e.name()), path) })
		}
		if s.manifest != nil && slices.ContainsFunc(s.manifest.Files, asked) {
			return s, nil
		}
	}
	return nil, nil
}

func undo(stores []*store, force bool) (*Undone, error) {
	var swaps, changed []*swap
	for _, s := range stores {
		for i, e := range slices.Backward(s.manifest.Files) {
			now, before, err := s.states(e)
			if err != nil {
				return nil, fmt.Errorf("cannot restore %s: %w; nothing was changed", filepath.Join(s.root.Name(), e.name()), cause(err))
			}
			if now == before {
				continue
			}
			swaps = append(swaps, s.restore(i, now, before))
			if now.digest() != e.After {
				changed = append(changed, swaps[len(swaps)-1])
			}
		}
	}
	if len(changed) > 0 && !force {
		return nil, refusal(changed, stores)
	}

	done := &Undone{Time: stores[0].manifest.Time}
	if err := each(swaps, (*swap).writable); err != nil {
		return nil, fmt.Errorf("%w; nothing was changed", err)
	}
	if err := each(changed, done.keep); err != nil {
		return nil, fmt.Errorf("%w; nothing was changed", err)
	}
	if err := swapAll(swaps); err != nil {
		return nil, fmt.Errorf("%w; the backup is kept, so settle this and undo again", err)
	}
	for _, s := range swaps {
		if s.New.Kind == Absent {
			done.Removed = append(done.Removed, s.path())
		} else {
			done.Restored = append(done.Restored, s.path())
		}
	}
	for _, s := range stores {
		s.remove()
	}
	return done, nil
}

func refusal(changed []*swap, stores []*store) error {
	var e ChangedError
	for _, s := range changed {
		e.Paths = append(e.Paths, s.path())
	}
	for _, s := range stores {
		e.Backups = append(e.Backups, s.path())
	}
	return &e
}

// states returns what is at an entry's path, and what was.
func (s *store) states(e entry) (now, before State, err error) {
	if now, err = read(s.root, e.name()); err != nil || now.digest() == e.Before {
		return now, now, err
	}
	before = State{e.Before.Kind, e.Before.Target}
	if before.Kind == File {
		if before, err = read(s.root, filepath.Join(s.dir(), e.Copy)); err == nil && before.digest() != e.Before {
			err = fmt.Errorf("its copy in %s is missing or damaged", s.path())
		}
	}
	return now, before, err
}

// restore returns the swap that takes an entry of the manifest back.
func (s *store) restore(index int, now, before State) *swap {
	e := s.manifest.Files[index]
	like := e.name()
	if now.Kind != File {
		like = filepath.Join(s.dir(), e.Copy)
	}
	return &swap{Change: Change{Root: s.root.Name(), Name: e.name(), Old: now, New: before, Like: like}, store: s, index: index}
}

// keep saves a later change before it is overwritten.
func (u *Undone) keep(s *swap) error {
	if s.Old.Kind != File {
		return nil
	}
	name := filepath.Join(Folder, fmt.Sprintf("%.12s-%.50s.overwritten", s.Old.digest().SHA256, filepath.Base(s.Name)))
	_ = s.store.root.Remove(name) // from a try that was stopped
	u.Kept = append(u.Kept, filepath.Join(s.Root, name))
	return s.store.create(name, s.Old.Data, s.Name)
}
