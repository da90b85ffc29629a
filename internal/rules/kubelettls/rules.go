// Package kubelettls holds the rules of its link.
package kubelettls

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
