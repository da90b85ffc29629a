package apiservertls

import (
	_ "embed"
	"fmt"
	"slices"
	"time"

	"nodetrust/internal/check"
	"nodetrust/internal/evidence"
	"nodetrust/internal/model/trust"
	"nodetrust/internal/words"
)

//go:embed not_yet_valid.md
var notYetValidPage string

var notYetValid = &check.Rule{
	Link:     check.APIServerTLS,
	Name:     "not-yet-valid",
	Page:     notYetValidPage,
	Symptoms: []string{"is before"},
	Explains: slices.Concat(downstream, []check.Link{check.ControlPlane, check.Webhook}),
	Run:      runNotYetValid,
}

func runNotYetValid(p *check.Pass) {
	for h := range failing(p, trust.NotYetValid) {
		f := check.Finding{
			Title: "sees a certificate from the future",
			Message: fmt.Sprintf("The API server's certificate is valid only from %s, and the time is %s. A clock is wrong, not the certificate's names or CA.",
				words.When(h.Cert.NotBefore, p.Now), p.Now.Format("2006-01-02 15:04 UTC")),
			Evidence: []evidence.Fact{h.served.Chain.Says("%s starts on %s", trust.Subject(h.Cert), h.Cert.NotBefore.UTC().Format(time.RFC3339))},
			Fix: check.Fix{Summary: fmt.Sprintf("Compare `date -u` on the client and on %s, and set the wrong one with `timedatectl set-ntp true`. "+
				"If it was the control plane's, reissue the certificate too.", h.server.Name)},
		}
		// The cluster stamps its objects with its own clock.
		if newest := newestObject(p.Evidence); newest != nil && newest.Created.After(p.Now) {
			f.Message += " The cluster's own time is later too, so the clock here is behind."
			f.Evidence = append(f.Evidence, newest.Says("%s %s was made on %s", newest.Kind, newest.ID(), newest.Created.UTC().Format(time.RFC3339)))
		}
		h.report(p, f)
	}
}

// newestObject returns the live object that was made last, or nil.
var newestObject = evidence.Derive(func(ev *evidence.Evidence) *evidence.Meta {
	var newest *evidence.Meta
	for _, meta := range slices.Concat(metas(&ev.Nodes), metas(&ev.Pods), metas(&ev.Secrets), metas(&ev.CSRs)) {
		if !meta.Created.IsZero() && (newest == nil || meta.Created.After(newest.Created)) {
			newest = meta
		}
	}
	return newest
})

func metas[T evidence.Object](index *evidence.Index[T]) []*evidence.Meta {
	var all []*evidence.Meta
	for _, object := range index.All() {
		all = append(all, object.Object())
	}
	return all
}
