// Package controlplane holds the rules of its link.
package controlplane

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
