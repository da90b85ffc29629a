package atomicfile

import (
	"fmt"
	"io/fs"
	"os"
)

// KeepMetadata gives file the mode, owner, ACL and SELinux label of the file at path, which info
// describes.
func KeepMetadata(file *os.File, path string, info fs.FileInfo) error {
	// The owner comes first, because chown clears the set-ID bits.
	if err := keepOwner(file, info); err != nil {
		return fmt.Errorf("keep its owner: %w", err)
	}
	keepAttributes(file, path)
	return file.Chmod(info.Mode())
}

// SyncDir waits until the entries of a folder would survive a crash.
func SyncDir(root *os.Root, name string) error { return syncDir(root, name) }
