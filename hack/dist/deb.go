package main

import (
	"fmt"
	"os"
	"os/exec"
)

func packDeb(r release, b binary) (string, error) {
	if b.os != "linux" {
		return "", nil
	}
	path := r.path(b.arch + ".deb")
	cmd := exec.Command("nfpm", "package", "--config", "hack/dist/nfpm.yaml", "--packager", "deb", "--target", path)
	cmd.Env = append(os.Environ(), "VERSION="+r.version, "ARCH="+b.arch, "BINARY="+b.path, fmt.Sprint("SOURCE_DATE_EPOCH=", modified.Unix()))
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("nfpm: %w\n%s", err, output)
	}
	return path, nil
}
