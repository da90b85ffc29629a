// Package proxy judges whether traffic inside the cluster goes to an HTTP proxy.
package proxy

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules = []*check.Rule{toAPIServer, fromAPIServer}

// symptoms are a proxy's answers to CONNECT, and the failure to reach it.
var symptoms = []string{"proxyconnect", "HTTPProxy", ": Forbidden", "Gateway Timeout", "Service Unavailable", "Bad Gateway", "Proxy Authentication Required"}
