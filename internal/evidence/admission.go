package evidence

// Admission is the servers that the API server calls.
type Admission struct{}
