package kafkacore

import (
	"errors"
	"fmt"
)

// Phase is what a cache or a consumer was doing when it failed.
type Phase string

// The phases, in the order of a reader's life.
const (
	PhaseStart    Phase = "start"
	PhaseReplay   Phase = "replay"
	PhaseStream   Phase = "stream"
	PhaseCommit   Phase = "commit"
	PhaseShutdown Phase = "shutdown"
)

// ErrDecode is the cause of an Error for a record that a codec refuses.
var ErrDecode = errors.New("cannot decode")

// Error is a failure of a Cache or a Consumer. errors.Is sees its cause.
type Error struct {
	Phase Phase
	Topic string
	// Record is the one that cannot be decoded, with its position and its bytes. Otherwise it is nil.
	Record *Record
	Err    error
}

func (e *Error) Error() string {
	if e.Record != nil {
		return fmt.Sprintf("%s of %q at partition %d, offset %d: %v", e.Phase, e.Topic, e.Record.Partition, e.Record.Offset, e.Err)
	}
	return fmt.Sprintf("%s of %q: %v", e.Phase, e.Topic, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// ErrorHandler chooses what follows a failure that a reader can get past: nil
// skips it, and an error stops the reader with that error. It gets one call at a time.
type ErrorHandler func(*Error) error

// decodeError says which part of a record a codec refused.
func decodeError(phase Phase, r *Record, part string, err error) *Error {
	return &Error{phase, r.Topic, new(r.Clone()), fmt.Errorf("%w the %s: %w", ErrDecode, part, err)}
}
