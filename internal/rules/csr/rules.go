// Package csr judges whether a node's certificate requests get approved and signed.
package csr

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules = []*check.Rule{machineMismatch, clientUnapproved, servingUnapproved, wrongRequester, denied, notSigned}

var downstream = []check.Link{check.KubeletTLS, check.Credentials}

// waiting is what a kubelet and its callers log while a request is open.
var waiting = []string{"tls: internal error", "no serving certificate available", "Pending", "request was not signed"}
