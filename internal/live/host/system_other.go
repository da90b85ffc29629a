//go:build !linux

package host

import (
	"errors"
	"os/exec"
)

func hostnameOf(string) (string, error) { return "", errors.ErrUnsupported }

func runIn(cmd *exec.Cmd, _ string) { cmd.Err = errors.ErrUnsupported }
