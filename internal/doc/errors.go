package doc

import "fmt"

// SyntaxError is a document or list item that cannot be read. Msg never quotes the input, which
// may hold secrets.
type SyntaxError struct {
	Line int
	Msg  string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Msg) }
