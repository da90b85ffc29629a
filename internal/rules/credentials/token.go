package credentials

import (
	"cmp"

	"nodetrust/internal/check"
	"nodetrust/internal/evidence"
	"nodetrust/internal/model/kubelet"
)

// tokenUse is a node that must join with a bootstrap token.
type tokenUse struct {
	*evidence.Token
	subject, node string
	// discovers is set for `kubeadm join`, which first checks cluster-info's signature with it.
	discovers bool
	// secret is the cluster's side; nil if that is not in the evidence.
	secret *evidence.Secret
}

var tokenUses = check.Shared(func(p *check.Pass) []tokenUse {
	var uses []tokenUse
	add := func(use tokenUse) {
		if use.Token == nil || use.ID == "" {
			return
		}
		if secret := p.Secrets.Get("kube-system", use.secretName()); secret != nil && secret.Token != nil {
			use.secret = secret
		}
		uses = append(uses, use)
	}
	for _, k := range kubelet.All(p.Evidence) {
		if login := k.Login(p.Evidence, p.Now); login.UsesToken() {
			add(tokenUse{Token: login.Config.Token, subject: k.Subject(), node: k.Name.Text})
		}
	}
	for _, join := range p.Kubeadm {
		// The configuration stays on a host that has joined, long after its token is gone.
		if !hasJoined(p, join.File.Host) {
			use := tokenUse{Token: join.JoinToken, subject: "kubeadm join", discovers: true}
			if join.NodeName.Usable() {
				use.subject, use.node = join.NodeName.Text, join.NodeName.Text
			}
			add(use)
		}
	}
	return uses
})

func hasJoined(p *check.Pass, host *evidence.Host) bool {
	for _, k := range kubelet.All(p.Evidence) {
		if login := k.Login(p.Evidence, p.Now); k.Host == host && login.Config != nil && !login.Bootstraps {
			return true
		}
	}
	return false
}

func (u tokenUse) secretName() string { return "bootstrap-token-" + u.ID }

// valid reports whether the cluster has this very token, and it has not expired.
func (u tokenUse) valid(p *check.Pass) bool { return u.secret != nil && !u.expired(p) && !u.differs() }

func (u tokenUse) expired(p *check.Pass) bool {
	return u.secret != nil && !u.secret.Token.Expires.IsZero() && p.Now.After(u.secret.Token.Expires)
}

func (u tokenUse) differs() bool {
	var unknown evidence.Token
	return u.Digest != unknown.Digest && u.secret.Token.Digest != unknown.Digest && u.Digest != u.secret.Token.Digest
}

// finding is a refusal of the token. Unless fix is given, a new token repairs it.
func (u tokenUse) finding(title, message string, fact evidence.Fact, fix string) check.Finding {
	f := check.Finding{
		Subject: u.subject, Node: u.node, Cause: u.ID, Title: title, Message: message,
		Symptom:  "cannot create certificate signing request: Unauthorized",
		Evidence: []evidence.Fact{u.Says("joins with the token %s", u.ID), fact},
		Fix: check.Fix{Summary: cmp.Or(fix, "Make a new token with `kubeadm token create --print-join-command`, and give it to the node. "+
			"If it came from saved user data, replace it there too.")},
	}
	if u.discovers {
		f.Symptom = u.noSignature()
	}
	return f
}

func (u tokenUse) noSignature() string {
	return `could not find a JWS signature in the cluster-info ConfigMap for token ID "` + u.ID + `"`
}
