// Package probe holds the rules of its link.
package probe

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
