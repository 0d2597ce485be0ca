// Package filter picks records by the text they hold, or by a CEL expression.
package filter

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Filter is safe for concurrent use. A nil *Filter matches every record.
type Filter struct {
	text       *needle
	expression predicate
	subjects   sync.Pool
	failure    atomic.Pointer[error]
}

// New returns a filter of the records, as view shows them, that hold text and
// satisfy the CEL expression. With neither, it returns nil. A mistake in the
// expression is a problem.Invalid that points at it.
func New(view *format.View, text, expression string) (*Filter, error) {
	f := &Filter{subjects: sync.Pool{New: func() any { return &subject{view: view} }}}
	if text != "" {
		f.text = newNeedle(text)
	}
	if strings.TrimSpace(expression) != "" {
		var err error
		if f.expression, err = compile(expression); err != nil {
			return nil, err
		}
	} else if text == "" {
		return nil, nil
	}
	return f, nil
}

// Match reports whether the record passes. One that lacks a field does not.
func (f *Filter) Match(r *kafkacore.Record) bool {
	if f == nil {
		return true
	}
	if f.failure.Load() != nil {
		return false
	}
	s := f.subjects.Get().(*subject)
	s.record, s.decoded = *r, false
	matched := (f.text == nil || f.text.inRecord(s)) && (f.expression == nil || f.expression(s))
	if err := s.failure; err != nil {
		f.failure.Store(new(err))
	}
	f.subjects.Put(s)
	return matched
}

// Err is not nil once a record has taken the expression past its cost limit.
// Nothing matches from then on, so check it before trusting a result.
func (f *Filter) Err() error {
	if f == nil || f.failure.Load() == nil {
		return nil
	}
	return *f.failure.Load()
}

// subject is the record under test, with its value decoded at most once.
type subject struct {
	view      *format.View
	record    kafkacore.Record
	decoded   bool
	field     format.Field
	scratch   []byte
	unescaped []byte
	failure   error
}

func (s *subject) value() *format.Field {
	if !s.decoded {
		s.field, s.decoded = s.view.ValueIn(&s.scratch, s.record.Value), true
	}
	return &s.field
}
