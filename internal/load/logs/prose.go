package logs

import (
	"path"
	"slices"
	"strings"
)

// documentation reports whether a file is a manual or a program by its name. Those quote errors
// exactly as a paste does, prompts and all, so their content cannot tell.
func documentation(file string) bool {
	file = strings.ToLower(strings.ReplaceAll(file, `\`, "/"))
	base, ext := path.Base(file), path.Ext(file)
	if startsAny(base, "readme", "changelog", "contributing", "faq", "license", "makefile", "dockerfile") {
		return true
	}
	switch ext {
	case ".go", ".py", ".sh", ".bash", ".ps1", ".rb", ".js", ".ts", ".java", ".rs", ".c", ".tf", ".tpl", ".j2", ".jsonnet", ".libsonnet", ".rego", ".rst", ".adoc", ".html", ".txtar":
		return true
	case ".md":
		return holdsAny("/"+file, "/docs/", "/doc/") || holdsAny(base, "runbook", "troubleshoot", "known-", "known_")
	}
	return false
}

// printed reports whether a line starts as the errors of kubectl, kubeadm and their kin do.
func printed(text string) bool {
	return startsAny(text, "Error from server", "error: ", "Error: ", "error execution phase", "Unable to connect to the server",
		"The connection to the server", "[WARNING ", "[ERROR ", "[discovery]", "[preflight]", "[kubelet-", "fatal: [")
}

// mentions reports whether a line without any prefix talks about an error instead of being one.
// The error's words start at the index at.
func mentions(text string, at int) bool {
	if startsAny(text, "#", "//", "/*", "* ", ";", "<") || holdsAny(text, "`", `("`, "echo ", "grep ", " means ", " you ", " := ") {
		return true
	}
	lead, _, _ := strings.Cut(text[:at], ": ")
	words := strings.Fields(strings.ToLower(lead))
	if rest := strings.TrimPrefix(text[len(lead):], ": "); printed(rest) && (slices.Contains(words, "i") || slices.Contains(words, "we")) {
		return false // a report, and not advice
	}
	if len(words) > 0 && slices.Contains([]string{"the", "a", "this", "it", "when", "after", "-"}, words[0]) && len(lead) == at {
		return true
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"i", "we", "my", "our", "your", "if", "see", "saw", "says", "like", "example", "e.g.", "fix", "fixes", "fixed"}, word)
	})
}
