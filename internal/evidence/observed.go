package evidence

import "time"

// Observed is what logs, events and pasted output show to have happened.
type Observed struct {
	Observations []*Observation
}

// Observation is one error, however often it was seen.
type Observation struct {
	Source        // its last line
	Text   string // the error as the program worded it, without secrets

	Host           string // the machine that logged it, if known
	Namespace, Pod string // the pod that logged it, or that the event is about
	Address        string // the host:port that was dialled, if the text names one

	Count       int
	First, Last time.Time // zero if the lines have no time
	// Overcome is set when a later line shows that the error ended.
	Overcome bool
}
