// Package kubelettls judges whether those who verify a kubelet accept its serving certificate.
package kubelettls

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules = []*check.Rule{selfSigned, addressNotInCert, expired, wrongCA}

// downstream is metrics-server's readiness probe and APIService.
var downstream = []check.Link{check.Probe, check.Webhook}
