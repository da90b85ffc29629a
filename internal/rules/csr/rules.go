// Package csr holds the rules of its link.
package csr

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
