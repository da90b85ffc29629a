package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const maxLinks = 40 // as in Linux

var errLinkLoop = errors.New("too many levels of symbolic links")

// Resolve returns the path that name leads to for a process whose root folder is root: absolute
// links start again at root, and ".." stops there. The end of the path need not exist.
func Resolve(root, name string) (string, error) {
	dir, inside, err := open(root, name)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir.Name(), inside), dir.Close()
}

// open returns root, and the place in it that name leads to. An empty root is the file system's
// own, and name is then an ordinary path.
func open(root, name string) (*os.Root, string, error) {
	if root == "" {
		absolute, err := filepath.Abs(name)
		if err != nil {
			return nil, "", err
		}
		volume := filepath.VolumeName(absolute)
		root, name = volume+string(filepath.Separator), absolute[len(volume):]
	}
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, "", err
	}
	inside, err := follow(dir, name)
	if err != nil {
		return nil, "", errors.Join(err, dir.Close())
	}
	return dir, inside, nil
}

// follow resolves links itself, because os.Root refuses the absolute ones that hosts are full of.
func follow(root *os.Root, name string) (string, error) {
	done, todo, links := ".", segments(name), 0
	for len(todo) > 0 {
		segment := todo[0]
		todo = todo[1:]
		if segment == ".." {
			done = filepath.Dir(done)
			continue
		}
		next := filepath.Join(done, segment)
		info, err := root.Lstat(next)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", errLinkLoop
		}
		target, err := root.Readlink(next)
		if err != nil {
			return "", err
		}
		if strings.HasPrefix(filepath.ToSlash(target), "/") || filepath.IsAbs(target) {
			done = "."
		}
		todo = append(segments(target), todo...)
	}
	return done, nil
}

func segments(path string) []string {
	return strings.Split(filepath.ToSlash(path[len(filepath.VolumeName(path)):]), "/")
}
