// Package wire holds the rules of its link.
package wire

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
