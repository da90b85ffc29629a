package check

import (
	"cmp"
	"slices"
	"strings"
)

// join merges the findings, and folds each that was seen into the one from configuration that
// predicts it. That comes first, since one error on two pods can have two causes.
func join(reported []*Finding) []*Finding {
	var seen, computed []*Finding
	for _, f := range reported {
		if f.Seen {
			seen = append(seen, f)
		} else {
			computed = append(computed, f)
		}
	}
	computed = merge(computed)
	// An error is a better cause than a risk.
	causes := slices.Clone(computed)
	slices.SortStableFunc(causes, func(a, b *Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	cited := map[*Finding]int{}
	seen = slices.DeleteFunc(seen, func(f *Finding) bool {
		i := slices.IndexFunc(causes, func(cause *Finding) bool { return cause.predicts(f) })
		if i < 0 {
			return false
		}
		const mostCited = 2
		cause := causes[i]
		if cited[cause]++; cited[cause] <= mostCited {
			cause.cite(f.Evidence[:min(1, len(f.Evidence))], maxFacts+mostCited)
			cause.quote(f)
		}
		if f.Severity == Error {
			cause.Severity = Error // a risk that is seen to happen is a failure
		}
		return true
	})
	return append(computed, merge(seen)...)
}

// quote adds what was seen to the symptom, where a program words it otherwise than predicted.
func (f *Finding) quote(seen *Finding) {
	for line := range strings.SplitSeq(seen.Symptom, "\n") {
		if slices.ContainsFunc(slices.Concat(f.Rule.Symptoms, seen.Rule.Symptoms), func(s string) bool {
			return strings.Contains(line, s) && !strings.Contains(f.Symptom, s)
		}) {
			if strings.Contains(line, f.Symptom) {
				f.Symptom = line
			} else {
				f.Symptom += "\n" + line
			}
		}
	}
}

// rootCauses drops the failures that another link's error explains.
func rootCauses(kept []*Finding, t *tally) []*Finding {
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
	if f.Rule.Link != seen.Rule.Link || !f.concerns(seen.Node) && !slices.ContainsFunc(seen.Aliases, f.concerns) || !f.overlaps(seen) {
		return false
	}
	// A warning of, say, a coming expiry predicts no failure yet, and so has no symptom.
	return f.Symptom != "" && slices.ContainsFunc(f.Rule.Symptoms, func(s string) bool { return strings.Contains(seen.Symptom, s) })
}

func (f *Finding) explains(effect *Finding) bool {
	if f.Severity != Error || f.Confined || f.Rule.Link == effect.Rule.Link || !slices.Contains(f.Rule.Explains, effect.Rule.Link) || !f.overlaps(effect) {
		return false
	}
	return !slices.ContainsFunc(effect.nodes, func(node string) bool { return !f.concerns(node) })
}

func (f *Finding) concerns(node string) bool {
	same := func(own string) bool { return own == "" || SameNode(own, node) }
	return node == "" || slices.ContainsFunc(f.nodes, same) || slices.ContainsFunc(f.Aliases, same)
}

// overlaps reports whether two findings can be about the same thing.
func (f *Finding) overlaps(other *Finding) bool {
	return len(f.About) == 0 || len(other.About) == 0 || slices.ContainsFunc(f.About, func(a Thing) bool {
		return slices.ContainsFunc(other.About, func(b Thing) bool {
			return a.Name == b.Name && (a.Namespace == b.Namespace || a.Namespace == "" || b.Namespace == "")
		})
	})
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
