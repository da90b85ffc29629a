//go:build unix

package backup

import (
	"io/fs"
	"os"
	"syscall"
)

// trusted reports whether a backup folder belongs to this user, to root, or to the owner of the
// folder above it, who can change the files there anyway.
func trusted(folder, parent fs.FileInfo) bool {
	owner := folder.Sys().(*syscall.Stat_t).Uid
	return owner == 0 || int(owner) == os.Geteuid() || owner == parent.Sys().(*syscall.Stat_t).Uid
}
