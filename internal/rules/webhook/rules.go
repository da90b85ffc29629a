// Package webhook holds the rules of its link.
package webhook

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
