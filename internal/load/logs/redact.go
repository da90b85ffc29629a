package logs

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

type redaction struct {
	// needs holds characters of which any match has one. Most texts are short names without them.
	needs  string
	secret *regexp.Regexp
	with   string
}

var redactions = sync.OnceValue(func() []redaction {
	return []redaction{
		{"K", regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(-----END [A-Z ]*PRIVATE KEY-*|$)`), "[private key]"},
		{".", regexp.MustCompile(`([a-z0-9]{6})\.[a-z0-9]{16}\b`), "$1.[secret]"},
		{"K", regexp.MustCompile(`(K10[0-9a-f]*::)[^\s"']+`), "$1[secret]"},
		{".~", regexp.MustCompile(`(eyJ[\w-]{8,}\.|k8s-aws-v1\.|sha256~)[\w.-]+`), "[secret]"},
		{"@", regexp.MustCompile(`(^|://)[^/\s"':]*:[^/\s"']*@`), "$1[secret]@"},
		{"= ", regexp.MustCompile(`(?i)((?:token|password|passwd|secret|signature|credential|[-_]key|keyid)=|--(?:[a-z-]*token|password|certificate-key) |Authorization: \w+ )"?[^\s"'&]+`), "$1[secret]"},
		{"B", regexp.MustCompile(`\b(Bearer )[\w.~+/=-]{12,}`), "$1[secret]"},
		{"ABCDEFGHIJKLMNOPQRSTUVWXYZ", regexp.MustCompile(`[A-Za-z0-9+/]{100,}=*`), "[data]"},
	}
})

// clean makes text from a log safe to keep and to print: without secrets, control characters, or
// the backticks that mark commands in a report.
func clean(text string) string {
	if text == "" {
		return ""
	}
	for _, r := range redactions() {
		if strings.ContainsAny(text, r.needs) {
			text = r.secret.ReplaceAllString(text, r.with)
		}
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '`':
			return '\''
		case !unicode.IsPrint(r):
			return ' '
		}
		return r
	}, strings.Clone(text))
}

// excerpt cleans text, and cuts a long one to the part around its error.
func excerpt(text string) string {
	const most, lead = 900, 300
	if text = clean(text); len(text) <= most {
		return text
	}
	if start := telling().index(text) - lead; start > 0 {
		text = "…" + text[start:]
	}
	if len(text) > most {
		text = text[:most] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
