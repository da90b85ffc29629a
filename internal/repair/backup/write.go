package backup

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// Write makes the changes in order, and returns the folders that hold their backup. Its error says
// in what state it left the files.
func Write(changes []Change, now time.Time) ([]string, error) {
	var w writer
	defer w.close()
	if err := w.prepare(changes, now); err != nil {
		return nil, fmt.Errorf("%w; nothing was changed", err)
	}
	if err := w.write(now); err != nil {
		if undoErr := w.rollBack(); undoErr != nil {
			return nil, fmt.Errorf("%w; some files are already changed, and `nodetrust fix --undo` restores them once this is settled: %w", err, undoErr)
		}
		return nil, fmt.Errorf("%w; nothing was changed", err)
	}
	var folders []string
	for _, s := range w.stores {
		folders = append(folders, s.path())
	}
	return folders, nil
}

type writer struct {
	roots
	stores []*store
	swaps  []*swap
}

// prepare opens the roots, and looks for what would stop the write.
func (w *writer) prepare(changes []Change, now time.Time) error {
	last := 0
	for _, c := range changes {
		i := slices.IndexFunc(w.stores, func(s *store) bool { return s.root.Name() == c.Root })
		if i < 0 {
			root, err := w.open(c.Root)
			if err != nil {
				return err
			}
			i, w.stores = len(w.stores), append(w.stores, &store{root: root})
			ids, err := list(root)
			if err != nil {
				return fmt.Errorf("cannot use %s: %w", filepath.Join(c.Root, Folder), err)
			}
			sweep(root, ids)
			if len(ids) > 0 {
				last = max(last, serial(ids[len(ids)-1]))
			}
		}
		w.swaps = append(w.swaps, &swap{Change: c, store: w.stores[i], index: len(w.changesIn(w.stores[i]))})
	}
	for _, s := range w.stores {
		s.id = newID(last+1, now)
	}
	return each(w.swaps, (*swap).unchanged, (*swap).writable)
}

func (w *writer) changesIn(s *store) []Change {
	var changes []Change
	for _, sw := range w.swaps {
		if sw.store == s {
			changes = append(changes, sw.Change)
		}
	}
	return changes
}

func (w *writer) write(now time.Time) error {
	for _, s := range w.stores {
		if err := s.save(w.changesIn(s), now); err != nil {
			return fmt.Errorf("cannot save a backup in %s: %w", filepath.Dir(s.path()), cause(err))
		}
	}
	return swapAll(w.swaps)
}

// rollBack takes back the swaps that were made, and then the backup.
func (w *writer) rollBack() error {
	var back []*swap
	for _, s := range slices.Backward(w.swaps) {
		if s.done {
			back = append(back, s.store.restore(s.index, s.New, s.Old))
		}
	}
	if err := swapAll(back); err != nil {
		return err
	}
	for _, s := range w.stores {
		s.remove()
	}
	return nil
}
