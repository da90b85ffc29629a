// Package words puts names, lists and times into sentences and commands.
package words

import (
	"fmt"
	"strings"
	"time"
)

// Shell quotes a name for a POSIX shell, if it needs that.
func Shell(word string) string {
	plain := func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_-./:=@,+%", r)
	}
	if word != "" && !strings.ContainsFunc(word, func(r rune) bool { return !plain(r) }) {
		return word
	}
	// A backtick would end the command in a message, so it is spelled out.
	return "'" + strings.NewReplacer("'", `'\''`, "`", `'"$(printf '\140')"'`).Replace(word) + "'"
}

// List joins items as "a, b and c", and counts those past the sixth.
func List(items []string) string {
	const most = 6
	switch n := len(items); {
	case n == 0:
		return "nothing"
	case n == 1:
		return items[0]
	case n > most+1:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), n-most)
	default:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
}

// Count returns "1 node" or "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Duration rounds d down to the unit that a person would use.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = d.Abs(); {
	case d < 2*time.Minute:
		return Count(int(d/time.Second), "second")
	case d < 2*time.Hour:
		return Count(int(d/time.Minute), "minute")
	case d < 2*day:
		return Count(int(d/time.Hour), "hour")
	case d < 2*365*day:
		return Count(int(d/day), "day")
	}
	return Count(int(d/(365*day)), "year")
}

// When returns "2026-03-01 10:00 UTC (3 days ago)".
func When(t, now time.Time) string {
	stamp := t.UTC().Format("2006-01-02 15:04 UTC")
	if t.After(now) {
		return stamp + " (in " + Duration(t.Sub(now)) + ")"
	}
	return stamp + " (" + Duration(now.Sub(t)) + " ago)"
}
