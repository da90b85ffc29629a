package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
)

// Read returns the content of the file that Write would replace. It refuses a file of more than
// limit bytes, and a pipe or device, which could block for ever.
func Read(root, name string, limit int64) ([]byte, error) {
	data, err := read(root, name, limit)
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", filepath.Join(root, name), err)
	}
	return data, nil
}

func read(root, name string, limit int64) ([]byte, error) {
	dir, inside, err := open(root, name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if info, err := dir.Lstat(inside); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := dir.Open(inside)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("larger than %d bytes", limit)
	}
	return data, err
}
