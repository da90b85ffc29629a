// Package credentials holds the rules of its link.
package credentials

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
