// Package credentials judges whether the API server accepts a node's token or client certificate,
// and whether the kubelet can renew it.
package credentials

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules = []*check.Rule{
	tokenExpired, tokenRefused, tokenForbidden, tokenUnsigned,
	clientCertExpired, clientCertRefused, rotationBlocked, eksRoleUnmapped,
}

// downstream is what a node cannot reach without logging in.
var downstream = []check.Link{check.CSR, check.KubeletTLS}
