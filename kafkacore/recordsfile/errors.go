package recordsfile

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// maxErrors is how many bad lines are listed before reading stops.
const maxErrors = 100

// LineError says what is wrong with one line.
type LineError struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

func lineError(line int, format string, args ...any) *LineError {
	return &LineError{line, fmt.Sprintf(format, args...)}
}

// Errors lists a file's bad lines: the first hundred, at most.
type Errors []LineError

func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i := range e {
		lines[i] = e[i].Error()
	}
	if len(e) == maxErrors {
		lines = append(lines, "(reading stopped here)")
	}
	return strings.Join(lines, "\n")
}

// asErrors makes one bad line the end of a file.
func asErrors(err error) error {
	if bad, ok := err.(*LineError); ok {
		return Errors{*bad}
	}
	return err
}

// blame ties an error to a line, unless the line cannot be its cause.
func blame(line int, err error) error {
	if errors.Is(err, kafkacore.ErrUnavailable) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return &LineError{line, err.Error()}
}
