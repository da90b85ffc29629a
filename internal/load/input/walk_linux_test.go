package input

import (
	"errors"
	"os"
	"syscall"
	"testing"
)

func TestOnlyNamedLinksAreFollowed(t *testing.T) {
	inFolder(t, map[string]string{"d/a": "1", "outside": "2"})
	if err := errors.Join(os.Symlink("../outside", "d/out"), os.Symlink("loop", "d/loop"), os.Symlink(".", "d/self")); err != nil {
		t.Fatal(err)
	}
	expect(t, listing(t, nil, "d"), "d*/", "d/a = 1", "d/loop -> loop", "d/out -> ../outside", "d/self -> .")
	expect(t, listing(t, nil, "d/out", "d/loop"), "d/out* = 2", "d/loop* ! "+syscall.ELOOP.Error())
}

func TestOnlyNamedPipesAreRead(t *testing.T) {
	inFolder(t, nil)
	if err := syscall.Mkfifo("pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, listing(t, nil, ".", os.DevNull), ".*/", "pipe ! "+errPipe.Error(), os.DevNull+"* ! "+errDevice.Error())

	written := make(chan error)
	go func() { written <- os.WriteFile("pipe", []byte("1"), 0o600) }()
	expect(t, listing(t, nil, "pipe"), "pipe* = 1")
	if err := <-written; err != nil {
		t.Fatal(err)
	}
	expect(t, listing(t, nil, "pipe"), "pipe* ! "+errNoWriter.Error())
}

func TestHugeFileIsRefusedUnread(t *testing.T) {
	inFolder(t, map[string]string{"huge": "a"})
	if err := os.Truncate("huge", maxFileSize+1); err != nil {
		t.Fatal(err)
	}
	expect(t, listing(t, nil, "huge"), "huge* ! "+errFileSize.Error())
}
