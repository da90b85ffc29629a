package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// keepAttributes copies the SELinux label and the ACL, where the file system has them.
func keepAttributes(file *os.File, old string) {
	value := make([]byte, 64<<10)
	for _, name := range []string{"security.selinux", "system.posix_acl_access"} {
		if n, err := unix.Lgetxattr(old, name, value); err == nil {
			_ = unix.Fsetxattr(int(file.Fd()), name, value[:n], 0)
		}
	}
}
