// Package issuance holds the rules of its link.
package issuance

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
