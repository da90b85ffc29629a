package check

import (
	"cmp"
	"slices"
	"strings"

	"nodetrust/internal/evidence"
)

// maxFacts keeps a finding on 500 subjects readable.
const maxFacts = 8

// merge makes one finding of those that share a rule, a severity and a cause.
func merge(reported []*Finding) []*Finding {
	type key struct {
		rule     *Rule
		severity Severity
		cause    string
	}
	var merged []*Finding
	first := map[key]*Finding{}
	for _, f := range reported {
		k := key{f.Rule, f.Severity, cmp.Or(f.Cause, f.Subject+"\x00"+f.Message)}
		into := first[k]
		if into == nil {
			first[k], into = f, f
			merged = append(merged, f)
		} else {
			into.Fix.Edits = append(into.Fix.Edits, f.Fix.Edits...)
			into.Fix.Trusts = append(into.Fix.Trusts, f.Fix.Trusts...)
			into.Fix.After = append(into.Fix.After, f.Fix.After...)
			into.Effect = into.Effect && f.Effect
		}
		into.Subjects = append(into.Subjects, f.Subject)
		into.nodes = append(into.nodes, f.Node)
		into.cite(f.Evidence, maxFacts)
	}
	for _, f := range merged {
		f.Subjects, f.nodes = unique(f.Subjects), unique(f.nodes)
		f.Fix.Trusts, f.Fix.After = unique(f.Fix.Trusts), unique(f.Fix.After)
		f.Evidence = unique(slices.DeleteFunc(f.Evidence, func(fact evidence.Fact) bool { return !fact.Source.Known() }))
	}
	return merged
}

func (f *Finding) cite(facts []evidence.Fact, limit int) {
	for _, fact := range facts {
		if len(f.Evidence) < limit && !slices.Contains(f.Evidence, fact) {
			f.Evidence = append(f.Evidence, fact)
		}
	}
}

// rootCauses joins what was seen with the configuration that predicts it, and drops the failures
// that another link's error explains.
func rootCauses(findings []*Finding, t *tally) []*Finding {
	var kept []*Finding
	for _, f := range findings {
		i := -1
		if f.Seen {
			i = slices.IndexFunc(findings, func(cause *Finding) bool { return cause.predicts(f) })
		}
		if i < 0 {
			kept = append(kept, f)
			continue
		}
		findings[i].cite(f.Evidence[:min(1, len(f.Evidence))], maxFacts+2)
		if f.Severity == Error {
			findings[i].Severity = Error // a risk that is seen to happen is a failure
		}
	}

	// Each finding is weighed against those still standing, so two cannot explain each other away.
	for i := len(kept) - 1; i >= 0; i-- {
		f := kept[i]
		if !f.Seen && !f.Effect {
			continue
		}
		if at := slices.IndexFunc(kept, func(cause *Finding) bool { return cause.explains(f) }); at >= 0 {
			t.needs[f.Rule.Link] = "a new check once " + string(kept[at].Rule.Link) + " is repaired, which explains its failure"
			kept = slices.Delete(kept, i, i+1)
		}
	}
	return kept
}

// predicts reports whether f comes from configuration and has the symptom that was seen.
func (f *Finding) predicts(seen *Finding) bool {
	if f.Seen || f.Rule.Link != seen.Rule.Link || !slices.ContainsFunc(seen.nodes, f.concerns) {
		return false
	}
	// A warning of, say, a coming expiry predicts no failure yet, and so has no symptom.
	return f.Symptom != "" && slices.ContainsFunc(f.Rule.Symptoms, func(s string) bool { return strings.Contains(seen.Symptom, s) })
}

func (f *Finding) explains(effect *Finding) bool {
	if f.Severity != Error || f.Rule.Link == effect.Rule.Link || !slices.Contains(f.Rule.Explains, effect.Rule.Link) {
		return false
	}
	return !slices.ContainsFunc(effect.nodes, func(node string) bool { return !f.concerns(node) })
}

func (f *Finding) concerns(node string) bool {
	return node == "" || slices.ContainsFunc(f.nodes, func(own string) bool { return own == "" || SameNode(own, node) })
}

// SameNode reports whether two names can mean one machine: logs show short hostnames.
func SameNode(a, b string) bool {
	shortA, _, _ := strings.Cut(a, ".")
	shortB, _, _ := strings.Cut(b, ".")
	if strings.Trim(shortA, "0123456789") == "" {
		return a == b // an address has no short form
	}
	return strings.EqualFold(shortA, shortB)
}
