//go:build !unix

package backup

import "io/fs"

func trusted(_, _ fs.FileInfo) bool { return true }
