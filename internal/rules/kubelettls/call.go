package kubelettls

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"nodetrust/internal/approver/policy"
	"nodetrust/internal/check"
	"nodetrust/internal/evidence"
	"nodetrust/internal/model/apiserver"
	"nodetrust/internal/model/approval"
	"nodetrust/internal/model/kubelet"
	"nodetrust/internal/model/trust"
	"nodetrust/internal/words"
)

// target is a kubelet as others dial it.
type target struct {
	name    string
	node    *evidence.Node   // may be nil
	kubelet *kubelet.Kubelet // may be nil
	chain   *evidence.Bundle // may be nil
	// selfMade is where the kubelet is left to sign its own certificate.
	selfMade evidence.Source
}

// call is one verifier dialling one kubelet.
type call struct {
	verifier
	target
	trust.Verdict
	address evidence.Address // its text is "" if only its type is known
	roots   []*x509.Certificate
}

var calls = check.Shared(func(p *check.Pass) []call {
	if len(verifiers(p.Evidence)) == 0 {
		shown := slices.ContainsFunc(apiserver.Own(p.Evidence), func(s *apiserver.Server) bool { return s.Program != nil })
		if shown && len(kubelet.All(p.Evidence))+len(p.Nodes.All()) > 0 {
			p.Holds() // nobody verifies
		}
		return nil
	}
	var all []call
	for _, t := range targets(p.Evidence) {
		for _, v := range verifiers(p.Evidence) {
			if c, known := dial(p, v, t); known {
				all = append(all, c)
			}
		}
	}
	if len(all) == 0 {
		p.Unknown("a kubelet's serving certificate, which %s verifies: `nodetrust check --cluster --nodes`", strings.Replace(verifiers(p.Evidence)[0].name, "The", "the", 1))
	}
	return all
})

func targets(ev *evidence.Evidence) []target {
	var all []target
	onHost := map[*evidence.Node]bool{}
	for _, k := range kubelet.All(ev) {
		t := target{name: k.Subject(), node: k.Node(ev), kubelet: k}
		onHost[t.node] = true
		own := k.Host.Certs(path.Join(k.CertDir(), "kubelet.crt"))
		switch {
		case k.Flags.Get("tls-cert-file").Text != "":
			t.chain = k.Host.Certs(k.Flags.Get("tls-cert-file").Text)
		case k.RequestsServingCert():
			t.chain = cmp.Or(k.Stored("server"), issued(ev, t.name))
		case k.Open("config") != nil && k.Open("config").Kubelet != nil && k.Unseen == "":
			t.selfMade, t.chain = k.Open("config").Kubelet.Source, own
		default: // its configuration is unknown, so its files must tell
			t.chain = cmp.Or(k.Stored("server"), issued(ev, t.name), own)
		}
		all = append(all, t)
	}
	for _, node := range ev.Nodes.All() {
		if !onHost[node] {
			all = append(all, target{name: node.Name, node: node, chain: issued(ev, node.Name)})
		}
	}
	return all
}

// issued returns the serving certificate in a node's newest request, or nil.
func issued(ev *evidence.Evidence, node string) *evidence.Bundle {
	if csr := approval.Issued(ev)[approval.Key{Node: node, Signer: policy.ServingSigner}]; csr != nil {
		return csr.Issued
	}
	return nil
}

func dial(p *check.Pass, v verifier, t target) (call, bool) {
	c := call{verifier: v, target: t, address: t.addressFor(v), roots: v.ca.Certs()}
	if v.inCluster {
		c.roots = t.clusterCA(p.Evidence).Certs()
	}
	leaf := t.chain.Leaf()
	if leaf == nil {
		return c, t.selfMade.Known()
	}
	c.Verdict = trust.Server(t.chain.Certs(), c.roots, c.address.Text, p.Now)
	if c.Problem != trust.Expired && c.address.Text == "" && strings.HasSuffix(c.address.Type, "IP") && len(leaf.IPAddresses) == 0 {
		c.Verdict = trust.Verdict{Problem: trust.WrongName, Cert: leaf, Err: errNoIPs}
	}
	if c.Err == nil && len(c.roots) > 0 && c.address.Text != "" {
		p.Holds()
	}
	return c, true
}

var errNoIPs = errors.New("x509: cannot validate certificate for the node's address because it doesn't contain any IP SANs")

// addressFor returns what v dials. Without the Node, a kubelet reports its name and one IP.
func (t target) addressFor(v verifier) evidence.Address {
	if t.node != nil {
		if address, ok := t.node.Preferred(v.types); ok {
			if !address.Usable() {
				address.Text = ""
			}
			return address
		}
	}
	for _, kind := range v.types {
		switch {
		case t.kubelet == nil:
		case kind == "Hostname":
			return evidence.Address{Type: kind, Value: t.kubelet.Name}
		case kind == "InternalIP":
			address := evidence.Address{Type: kind}
			if ips := t.kubelet.Flags.List("node-ip"); len(ips) > 0 && ips[0].Usable() && !apiserver.IsLoopback(ips[0].Text) {
				address.Value = ips[0]
			}
			return address
		}
	}
	return evidence.Address{}
}

func (t target) clusterCA(ev *evidence.Evidence) *evidence.Bundle {
	if k := t.kubelet; k != nil && k.Distro.Rancher() {
		return k.Host.Certs(k.DataDir() + "/agent/server-ca.crt")
	}
	if root := ev.ConfigMaps.Get("kube-system", "kube-root-ca.crt"); root != nil {
		return root.Data.Certs("ca.crt")
	}
	return apiserver.ClusterCA(ev)
}

// ownIssuer reports whether the kubelet signed its certificate itself, and the verifier refuses that.
func (c call) ownIssuer() bool {
	leaf := c.chain.Leaf()
	if leaf == nil {
		return true
	}
	// The kubelet names its throw-away CA "NAME-ca@TIME".
	own := strings.Contains(leaf.Issuer.CommonName, "-ca@") || trust.SelfSigned(leaf)
	return own && (c.Err != nil || len(c.roots) == 0 && c.inCluster)
}

// finding starts a finding about the call.
func (c call) finding(title, why string) check.Finding {
	f := check.Finding{
		Subject: c.target.name, Node: c.target.name, Title: title, Symptom: c.Symptom(), Effect: true,
		Message:  fmt.Sprintf("%s dials the kubelet at its %s and verifies it. %s", c.verifier.name, strings.TrimSpace(cmp.Or(c.address.Type, "address")+" "+c.address.Text), why),
		Evidence: []evidence.Fact{c.source.Says("verifies kubelets")},
	}
	if leaf := c.chain.Leaf(); leaf != nil {
		f.Evidence = append(f.Evidence, c.chain.Says("is from %s, for %s", trust.Issuer(leaf), words.List(trust.Names(leaf))))
		f.Sides = &check.Sides{
			Presented: check.Side{Title: "The kubelet presents", Lines: trust.Describe(leaf)},
			Expected:  check.Side{Title: c.verifier.name + " wants " + cmp.Or(c.address.Text, c.address.Type) + ", and trusts", Lines: trust.DescribeRoots(c.roots)},
		}
	}
	return f
}

// reissue is how the kubelet gets a certificate from the cluster.
func (c call) reissue() check.Fix {
	k := c.kubelet
	switch {
	case k != nil && k.Distro.Rancher():
		return check.Fix{Summary: fmt.Sprintf("The agent fetches a new certificate when it starts: `%s`", k.Restart())}
	case k == nil || k.RequestsServingCert():
		return check.Fix{Summary: "The kubelet asks for a new certificate by itself. Look for its request with `kubectl get csr`, and see that an approver runs."}
	}
	return check.Fix{Summary: "Have the cluster issue the kubelet's certificate. Do not use --kubelet-insecure-tls, which lets anyone answer for a node.", Steps: []string{
		"Deploy `nodetrust approver` first: Kubernetes approves no serving request by itself.",
		fmt.Sprintf("Set serverTLSBootstrap: true, and no tlsCertFile, in %s, and for new nodes in the ConfigMap kube-system/kubelet-config.", cmp.Or(k.Flags.Get("config").Text, "the kubelet's configuration")),
		fmt.Sprintf("On each node: `%s`", k.Restart()),
	}}
}
