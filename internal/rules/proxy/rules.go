// Package proxy holds the rules of its link.
package proxy

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules []*check.Rule
