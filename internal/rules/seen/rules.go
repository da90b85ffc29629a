// Package seen holds the rules of its link.
package seen

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
