//go:build !linux

package nodename

import "errors"

func setHostname(string) error { return errors.New("only Linux is supported") }
