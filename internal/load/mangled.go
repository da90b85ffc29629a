package load

import (
	"bytes"
	"regexp"
	"sync"
)

// A no-break space in the indentation of a key, or after its colon. Web pages put them there.
var noBreakSpace = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:[ -]*[\w./-]+:\x{a0}|[ -]*\x{a0}[ \x{a0}-]*[\w./-]+:\s)`)
})

// mangled returns a fault that is hard to see, and with which text would be misread in silence.
func mangled(text []byte) error {
	if bytes.Count(text, []byte("\r")) > 1 && !bytes.Contains(text, []byte("\n")) {
		return &lineError{1, `its lines end in CR alone; convert it with: tr '\r' '\n'`}
	}
	// What a cluster has stored is valid, and may hold such text in a string.
	if !bytes.Contains(text, []byte("\u00a0")) || bytes.Contains(text, []byte("resourceVersion: ")) {
		return nil
	}
	isConfig := bytes.Contains(text, []byte("apiVersion:")) || len(text) < 1<<10
	if at := noBreakSpace().FindIndex(text); at != nil && isConfig {
		return &lineError{1 + bytes.Count(text[:at[0]], []byte("\n")), `a no-break space stands where YAML needs a space; replace them with: sed 's/\xc2\xa0/ /g'`}
	}
	return nil
}
