// Package apiservertls holds the rules of its link.
package apiservertls

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
