// Package controlplane judges whether etcd, the front proxy and the components accept each other.
package controlplane

import "nodetrust/internal/check"

// Rules lists the package's rules.
var Rules = []*check.Rule{expired, notYetValid, etcdClient, etcdPeer, frontProxy, kubeletClient, componentCredential, serviceAccountKeys}

// downstream is what fails while the control plane is down.
var downstream = []check.Link{check.Credentials, check.CSR, check.Probe, check.Webhook}
