package host

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// hostnameOf returns the hostname in the UTS namespace of the process that has that folder in /proc.
func hostnameOf(dir string) (name string, err error) {
	namespace, err := os.Open(dir + "/ns/uts")
	if err != nil {
		return "", err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // and never unlocked, so that the thread ends with the goroutine
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWUTS); err == nil {
			name, err = os.Hostname()
		}
	}()
	<-done
	return name, err
}

// runIn makes cmd run in the file system under root.
func runIn(cmd *exec.Cmd, root string) {
	cmd.SysProcAttr, cmd.Dir = &syscall.SysProcAttr{Chroot: root}, "/"
}
