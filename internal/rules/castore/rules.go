// Package castore holds the rules of its link.
package castore

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
