// Package nodename holds the rules of its link.
package nodename

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
