package worker

import (
	"context"
	"errors"
	"fmt"
)

// Failure is an error with a result code, which chooses among the RetryTopics
// and is written on a dead letter.
type Failure struct {
	Code   int
	Detail string
}

func (f *Failure) Error() string {
	if f.Detail == "" {
		return fmt.Sprintf("status %d", f.Code)
	}
	return fmt.Sprintf("status %d: %.200s", f.Code, f.Detail)
}

// Code turns a result code into a handler's result: nil for 0, else a *Failure.
func Code(code int) error {
	if code == 0 {
		return nil
	}
	return &Failure{Code: code}
}

type (
	permanent struct{ error }
	outage    struct{ error }
)

func (e permanent) Unwrap() error { return e.error }
func (e outage) Unwrap() error    { return e.error }

// Permanent marks an error that no retry can mend: the record goes straight to
// the dead-letter topic. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// Outage marks an error that is not the record's fault, such as a database that
// is down. The record is retried for as long as that lasts and uses up no
// attempts. It returns nil for nil.
func Outage(err error) error {
	if err == nil {
		return nil
	}
	return outage{err}
}

// IsOutage reports whether err was marked by Outage.
func IsOutage(err error) bool {
	_, ok := errors.AsType[outage](err)
	return ok
}

func isPermanent(err error) bool {
	_, ok := errors.AsType[permanent](err)
	return ok
}

type attemptKey struct{}

// Attempt tells a handler or interceptor which try in place this is, from 1.
func Attempt(ctx context.Context) int {
	n, _ := ctx.Value(attemptKey{}).(int)
	return max(n, 1)
}
