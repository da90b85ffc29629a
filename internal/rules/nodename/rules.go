// Package nodename judges whether a kubelet's name is valid, and is the one that its credential and
// its cloud expect.
package nodename

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules = []*check.Rule{invalid, credentialMismatch, eksIdentity, cloudMismatch, externalRename}

// downstream is what fails for a node that cannot register.
var downstream = []check.Link{check.Credentials, check.CSR, check.KubeletTLS}
