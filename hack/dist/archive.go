package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// modified is the time of every packed file, so that the same source gives the same bytes.
var modified = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type member struct {
	name   string
	mode   fs.FileMode
	data   []byte
	sameAs string // an earlier member with the same data
}

func packArchive(r release, b binary) (string, error) {
	exe, extension, write := "", ".tar.gz", writeTarGz
	if b.os == "windows" {
		exe, extension, write = ".exe", ".zip", writeZip
	}
	program, err := os.ReadFile(b.path)
	if err != nil {
		return "", err
	}
	manual, err := readTrees("LICENSE", "README.md", "docs", "deploy")
	if err != nil {
		return "", err
	}
	members := append([]member{
		{name: "nodetrust" + exe, mode: 0o755, data: program},
		{name: "kubectl-nodetrust" + exe, mode: 0o755, data: program, sameAs: "nodetrust" + exe},
	}, manual...)
	path := r.path(b.os + "_" + b.arch)
	for i := range members {
		members[i].moveInto(filepath.Base(path))
	}
	return create(path+extension, func(w io.Writer) error { return write(w, members) })
}

func (m *member) moveInto(folder string) {
	m.name = folder + "/" + m.name
	if m.sameAs != "" {
		m.sameAs = folder + "/" + m.sameAs
	}
}

// readTrees reads the files at or under the paths, but for Go source and its test data.
func readTrees(paths ...string) (members []member, err error) {
	for _, root := range paths {
		err = errors.Join(err, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "testdata":
				return fs.SkipDir
			case entry.IsDir() || filepath.Ext(path) == ".go":
				return nil
			}
			data, err := os.ReadFile(path)
			members = append(members, member{name: filepath.ToSlash(path), mode: 0o644, data: data})
			return err
		}))
	}
	return members, err
}

func writeTarGz(w io.Writer, members []member) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, m := range members {
		header := &tar.Header{Name: m.name, Mode: int64(m.mode), ModTime: modified}
		if m.sameAs != "" {
			// Unlike a symbolic link, a hard link still works when it is the only file that the user moves.
			header.Typeflag, header.Linkname, m.data = tar.TypeLink, m.sameAs, nil
		}
		header.Size = int64(len(m.data))
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(m.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, members []member) error {
	archive := zip.NewWriter(w)
	for _, m := range members {
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(m.mode)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(m.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
