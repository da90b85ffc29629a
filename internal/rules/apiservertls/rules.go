// Package apiservertls judges whether clients accept the certificate that the API server picks for them.
package apiservertls

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules = []*check.Rule{
	namedCertUntrusted, hostedNamedCert, internalNameTaken, wrongCA, intermediateMissing,
	nameNotInCert, expired, notYetValid, unusableCert, pinMismatch, unverified,
}

// downstream is what a client cannot reach without TLS.
var downstream = []check.Link{check.NodeName, check.Credentials, check.CSR, check.KubeletTLS}

const unknownAuthority = "certificate signed by unknown authority"
