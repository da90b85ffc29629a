// Package rules lists every rule. Each link has a package; package seen reads logs and events, and
// package wire reads handshakes, for all links.
package rules

import (
	"slices"

	"nodetrust/internal/check"
	"nodetrust/internal/rules/apiservertls"
	"nodetrust/internal/rules/castore"
	"nodetrust/internal/rules/controlplane"
	"nodetrust/internal/rules/credentials"
	"nodetrust/internal/rules/csr"
	"nodetrust/internal/rules/issuance"
	"nodetrust/internal/rules/kubelettls"
	"nodetrust/internal/rules/nodename"
	"nodetrust/internal/rules/probe"
	"nodetrust/internal/rules/proxy"
	"nodetrust/internal/rules/seen"
	"nodetrust/internal/rules/webhook"
	"nodetrust/internal/rules/wire"
)

// All returns every rule.
func All() []*check.Rule {
	return slices.Concat(
		nodename.Rules,
		apiservertls.Rules,
		credentials.Rules,
		csr.Rules,
		kubelettls.Rules,
		castore.Rules,
		probe.Rules,
		webhook.Rules,
		issuance.Rules,
		controlplane.Rules,
		proxy.Rules,
		seen.Rules,
		wire.Rules,
	)
}
