package kubelettls

import (
	"slices"

	"nodetrust/internal/evidence"
	"nodetrust/internal/model/apiserver"
	"nodetrust/internal/model/container"
)

// verifier is a program that checks the kubelets' certificates.
type verifier struct {
	name   string
	source evidence.Source
	types  []string // of addresses, in the order of its preference
	ca     *evidence.Bundle
	// inCluster is set when it trusts the CA that every pod is given.
	inCluster bool
}

// verifiers returns one verifier for all replicas that are set up alike.
var verifiers = evidence.Derive(func(ev *evidence.Evidence) []verifier {
	var all []verifier
	add := func(v verifier) {
		if !slices.ContainsFunc(all, func(other verifier) bool {
			return other.name == v.name && slices.Equal(other.types, v.types) && slices.Equal(other.ca.Certs(), v.ca.Certs())
		}) {
			all = append(all, v)
		}
	}
	const caFlag = "kubelet-certificate-authority"
	for _, s := range apiserver.Own(ev) {
		if flag := s.Flags.Get(caFlag); flag.Text != "" {
			add(verifier{name: "The API server", source: flag.Or(s.Source()), types: s.KubeletAddressTypes(), ca: s.FlagCerts(caFlag)})
		}
	}
	for _, m := range container.Running(ev, "metrics-server") {
		if !m.Flags.Bool("kubelet-insecure-tls", false) && !m.Flags.Bool("deprecated-kubelet-completely-insecure", false) {
			add(verifier{name: "metrics-server", source: m.Container.Source, types: apiserver.AddressTypes(m.Flags), ca: m.FlagCerts(caFlag), inCluster: !m.Flags.Get(caFlag).Known()})
		}
	}
	return all
})
