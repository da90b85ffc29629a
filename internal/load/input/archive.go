package input

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

var (
	errOutside   = errors.New(`has ".." in its name, which leads out of the archive`)
	errEncrypted = errors.New("is encrypted; unpack it first")
)

// archive presents a flat list of members as a folder.
type archive struct {
	*unpacker
	root    Entry
	entered map[string]bool // folders that were met, and whether their content is wanted
}

type member struct {
	name   string
	mode   fs.FileMode
	size   int64
	target string
	open   func() (io.Reader, error)
}

// members visits root as a folder, and then what next returns until io.EOF.
func (u *unpacker) members(root Entry, next func() (member, error)) error {
	root.Disk, root.Size = "", 0
	dir := root
	dir.Kind = Dir
	if err := u.visit(dir); err != nil {
		return unlessSkip(err)
	}
	a := archive{u, root, map[string]bool{".": true}}
	for u.err == nil {
		m, err := next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return u.refuse(root, damaged(err))
		case len(m.name) > maxNameLength || len(m.target) > maxNameLength:
			return u.refuse(root, errName)
		}
		if u.addMember(root.Path+m.name+m.target) == nil {
			if err := a.member(m); err != nil {
				return err
			}
		}
	}
	return u.refuse(root, u.err)
}

func (a *archive) member(m member) error {
	name, ok := inside(m.name)
	if !ok {
		// The dots are escaped so that the path stays inside when it is cleaned.
		return a.refuse(Entry{Path: path.Join(a.root.Path, strings.ReplaceAll(m.name, "..", `\.\.`))}, errOutside)
	}
	folder := path.Dir(name)
	if m.mode.IsDir() {
		folder = name
	}
	if wanted, err := a.enter(folder); !wanted || m.mode.IsDir() || name == "." {
		return err
	}
	e := Entry{Path: a.root.Path + "/" + name}
	switch {
	case m.mode&fs.ModeSymlink != 0:
		e.Kind, e.Target = Symlink, m.target
		return a.leaf(e)
	case !m.mode.IsRegular():
		return a.refuse(e, errDevice)
	}
	r, err := m.open()
	if err != nil {
		return a.refuse(e, damaged(err))
	}
	e.Size = m.size
	return a.content(e, packedReader{r})
}

// inside cleans a member's name. Like tar, it takes an absolute name as relative.
func inside(name string) (string, bool) {
	return path.Clean("./" + name), !slices.Contains(strings.Split(name, "/"), "..")
}

// enter visits the folders down to dir that were not yet met: archives need not list them.
func (a *archive) enter(dir string) (wanted bool, err error) {
	if wanted, met := a.entered[dir]; met {
		return wanted, nil
	}
	if wanted, err := a.enter(path.Dir(dir)); !wanted {
		return false, err
	}
	e := Entry{Path: a.root.Path + "/" + dir, Kind: Dir}
	if a.addMember(e.Path) != nil || ignored(path.Base(dir)) {
		return false, nil
	}
	err = a.visit(e)
	a.entered[dir] = err == nil
	return err == nil, unlessSkip(err)
}

func (u *unpacker) tar(e Entry, r io.Reader) error {
	t := tar.NewReader(r)
	return u.members(e, func() (member, error) {
		h, err := t.Next()
		for err == nil && h.Typeflag == tar.TypeXGlobalHeader {
			h, err = t.Next()
		}
		if errors.Is(err, io.EOF) {
			// The checksum of the compression around the archive comes after its end.
			if _, err := io.CopyN(io.Discard, r, 1<<20); errors.Is(err, gzip.ErrChecksum) {
				return member{}, err
			}
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return member{}, err
		}
		m := member{name: h.Name, mode: h.FileInfo().Mode(), size: h.Size, target: h.Linkname}
		if h.Typeflag == tar.TypeLink {
			from, _ := inside(h.Name)
			m.mode, m.target = fs.ModeSymlink, relative(from, path.Clean("/" + h.Linkname)[1:])
		}
		m.open = func() (io.Reader, error) {
			if isSparse(h) {
				return meter{t, u.addUnpacked}, nil
			}
			return t, nil
		}
		return m, nil
	})
}

func isSparse(h *tar.Header) bool {
	for key := range h.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return h.Typeflag == tar.TypeGNUSparse
}

func (u *unpacker) zip(e Entry, r io.Reader) error {
	if e.Disk != "" {
		f, err := os.Open(e.Disk)
		if err != nil {
			return u.refuse(e, err)
		}
		defer func() { _ = f.Close() }()
		return u.zipAt(e, f, e.Size)
	}
	data, err := io.ReadAll(atMost(r, maxZipHeld-u.held, errZipHeld))
	if err != nil {
		return u.refuse(e, damaged(err))
	}
	u.held += int64(len(data))
	defer func() { u.held -= int64(len(data)) }()
	return u.zipAt(e, bytes.NewReader(data), int64(len(data)))
}

func (u *unpacker) zipAt(e Entry, r io.ReaderAt, size int64) error {
	source := &zipSource{r: r}
	z, err := zip.NewReader(source, size)
	if errors.Is(err, zip.ErrFormat) {
		err = errCutOff // the index is at the end
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return u.refuse(e, damaged(err))
	}
	source.indexed = true
	files := z.File
	return u.members(e, func() (member, error) {
		if len(files) == 0 {
			return member{}, io.EOF
		}
		f := files[0]
		files = files[1:]
		return zipMember(f, func(n int) error {
			if e.Disk != "" {
				u.packed = min(source.read, size) // members can share their bytes
			}
			return u.addUnpacked(n)
		})
	})
}

func zipMember(f *zip.File, count func(int) error) (member, error) {
	// PowerShell's Compress-Archive writes backslashes.
	m := member{name: strings.ReplaceAll(f.Name, `\`, "/"), mode: f.Mode(), size: int64(min(f.UncompressedSize64, 1<<62))}
	if strings.HasSuffix(m.name, "/") {
		m.mode = fs.ModeDir
	}
	m.open = func() (io.Reader, error) {
		if f.Flags&1 != 0 {
			return nil, errEncrypted
		}
		r, err := f.Open()
		return meter{r, count}, err
	}
	if m.mode&fs.ModeSymlink == 0 {
		return m, nil
	}
	r, err := m.open()
	if err != nil {
		return m, err
	}
	target, _, err := peek(r, maxNameLength+1)
	m.target = string(target)
	return m, err
}

// zipSource counts what is read of a zip file, and bounds the index, which is held in memory.
type zipSource struct {
	r       io.ReaderAt
	read    int64
	indexed bool
}

func (z *zipSource) ReadAt(p []byte, offset int64) (int, error) {
	if z.read += int64(len(p)); !z.indexed && z.read > maxZipIndex {
		return 0, errZipIndex
	}
	return z.r.ReadAt(p, offset)
}
