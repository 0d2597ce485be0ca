// Package problem holds the few kinds of failure that a person can act on.
// The web layer maps each kind to a status; any other error is a fault of ours.
package problem

import (
	"errors"
	"fmt"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Kind says whose move it is next.
type Kind int

// The kinds of failure.
const (
	Internal      Kind = iota // our fault; the detail is logged, not shown
	Invalid                   // the request is malformed
	Unauthorized              // nobody is signed in
	Forbidden                 // the caller may not do this
	NotFound                  // there is no such thing
	WrongMethod               // there is, but it does not take this method
	Conflict                  // the thing is not in the state the request needs
	TooLarge                  // past a stated limit
	Unprocessable             // well formed, but its content is refused
	TooMany                   // throttled
	Unavailable               // try again later
)

// Error is a failure whose text is fit to show.
type Error struct {
	Kind Kind
	// Extra holds further members of the problem document, such as bad lines.
	Extra map[string]any
	err   error
}

// New formats like fmt.Errorf, %w included.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, err: fmt.Errorf(format, args...)}
}

// With adds a member to the problem document.
func (e *Error) With(name string, value any) *Error {
	if e.Extra == nil {
		e.Extra = map[string]any{}
	}
	e.Extra[name] = value
	return e
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

var libraryKinds = []struct {
	err  error
	kind Kind
}{
	{kafkacore.ErrNotFound, NotFound},
	{kafkacore.ErrExists, Conflict},
	{kafkacore.ErrDenied, Forbidden},
	{kafkacore.ErrRejected, Unprocessable},
	{kafkacore.ErrTooLarge, TooLarge},
	{kafkacore.ErrUnavailable, Unavailable},
}

// Of classifies any error, those of kafkacore included.
func Of(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return &Error{Kind: known.Kind, Extra: known.Extra, err: err}
	}
	for _, k := range libraryKinds {
		if errors.Is(err, k.err) {
			return &Error{Kind: k.kind, err: err}
		}
	}
	return &Error{Kind: Internal, err: err}
}
