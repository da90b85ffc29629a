package words

import (
	"os/exec"
	"strings"
	"testing"
)

func TestShellKeepsTextAsText(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("no shell")
	}
	for _, word := range []string{"worker-1", "", "a b", "it's", "$(echo x)", "`echo x`", "a;b", "*", "~", `a\b"`} {
		quoted := Shell(word)
		out, err := exec.Command("sh", "-c", "printf %s "+quoted).Output()
		if err != nil || string(out) != word || strings.Contains(quoted, "`") {
			t.Errorf("Shell(%q) = %s, which the shell reads as %q (%v)", word, quoted, out, err)
		}
	}
}
