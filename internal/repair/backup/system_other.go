//go:build !unix

package backup

import (
	"io/fs"
	"os"
)

func trusted(_, _ fs.FileInfo) bool { return true }

func taken(*os.File) bool { return false }
