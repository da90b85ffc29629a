// Package probe judges whether the kubelet's HTTP and HTTPS probes can complete a handshake.
package probe

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules = []*check.Rule{emptySecret, hostHeader, hostInCluster, wrongScheme, clientCertificate}
