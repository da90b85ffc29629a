// Package cloudname knows which names a node can have, and by which of them each cloud's
// controller finds the node's machine.
package cloudname

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// MaxNodeName is the limit of a label's value. It binds a node's name too, because the kubelet
	// copies that into kubernetes.io/hostname.
	MaxNodeName = 63
	// MaxHostname is the number of bytes that Linux keeps of a hostname.
	MaxHostname = 64
)

// Validate returns why the API server would refuse a Node of this name, in the API server's words.
func Validate(name string) error {
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		return errors.New(strings.Join(problems, "; "))
	}
	if len(name) > MaxNodeName {
		// Spelled out because the library's wording varies by release.
		return errors.New("must be no more than 63 characters")
	}
	return nil
}

// FromHostname returns the name that a kubelet takes from a hostname or from --hostname-override.
func FromHostname(hostname string) string {
	return strings.ToLower(strings.TrimSpace(hostname))
}

// FirstLabel returns a name without its domain.
func FirstLabel(name string) string {
	label, _, _ := strings.Cut(name, ".")
	return label
}

// IsLocalhost reports whether a name is one that a host has before it gets its own.
func IsLocalhost(name string) bool {
	switch FirstLabel(FromHostname(name)) {
	case "localhost", "localhost4", "localhost6", "ip6-localhost":
		return true
	}
	return false
}
