// Package issuance judges whether cert-manager can issue the certificates that were asked for.
package issuance

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules = []*check.Rule{wrongKind, issuerMissing, privateName, noSolver, rateLimited, notACA, caSecretMissing, failing}
