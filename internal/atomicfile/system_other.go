//go:build !unix

package atomicfile

import (
	"io/fs"
	"os"
)

// On Windows a file inherits its folder's access rules, and a folder cannot be synced.

func keepOwner(*os.File, fs.FileInfo) error { return nil }

func syncDir(*os.Root, string) error { return nil }
