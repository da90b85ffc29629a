// Package castore judges whether pods can read the CA stores that are mounted into them.
package castore

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules = []*check.Rule{linkLeavesMounts, emptyStore}

const (
	untrusted = "tls: failed to verify certificate: x509: certificate signed by unknown authority (in older programs, x509: failed to load system roots and no roots provided)"
	noRoots   = "tls: failed to verify certificate: x509: failed to load system roots and no roots provided"
)

var symptoms = []string{"certificate signed by unknown authority", "failed to load system roots"}
