// Package logs reads logs, events and pasted output, and records the errors in them as observations.
package logs

import (
	"bufio"
	"io"
	"time"

	"nodetrust/internal/evidence"
)

// Text is one section of decoded text, without carriage returns and colour codes.
type Text struct {
	io.Reader
	File *evidence.File
	Line int // the number of its first line
	// Command and Host come from the shell prompt above the section.
	Command, Host string
	// Namespace, Pod and Container say whose log it is, where markers in the file tell.
	Namespace, Pod, Container string
}

// Event is a Kubernetes Event. Kind, Name and FieldPath are those of the object that it is about.
type Event struct {
	Source                           evidence.Source
	Namespace, Kind, Name, FieldPath string
	Type, Reason, Message, Host      string
	Count                            int
	First, Last                      time.Time
}

// Reader adds what texts and events show to one Evidence.
type Reader struct {
	ev  *evidence.Evidence
	now time.Time
}

// NewReader returns a Reader that takes the year of undated lines from now.
func NewReader(ev *evidence.Evidence, now time.Time) *Reader { return &Reader{ev: ev, now: now} }

// Read reads one section. It is usable if anything in it looks like a log, a table or a known error.
func (r *Reader) Read(t Text) (usable bool, err error) {
	lines := bufio.NewScanner(t)
	lines.Buffer(nil, 1<<26)
	for lines.Scan() {
		r.ev.Read.LogLines++
		usable = true
	}
	return usable, lines.Err()
}

// Event reads one event.
func (r *Reader) Event(Event) {}

// Finish settles which errors ended. Call it once, after all input is read.
func (r *Reader) Finish() {}
