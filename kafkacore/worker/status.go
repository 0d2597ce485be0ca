package worker

import (
	"context"
	"sync"
	"time"
)

// Status is what a worker is doing, and has done since it was made.
type Status struct {
	// Ready is true while the worker is in its group, or has no topic to read yet.
	Ready      bool `json:"ready"`
	Paused     bool `json:"paused"`
	Partitions int  `json:"partitions"` // assigned now

	Handled      int64 `json:"handled"`  // records that succeeded
	Failures     int64 `json:"failures"` // attempts that failed
	Republished  int64 `json:"republished"`
	DeadLettered int64 `json:"deadLettered"`

	// Waiting counts the calls that wait for an Outage to end.
	Waiting int `json:"waiting"`
	// Held counts the records whose retries are used up and that have nowhere to
	// go. Each stalls its key, and its partition once the Window is full.
	Held int `json:"held"`

	LastError   string    `json:"lastError,omitempty"`
	LastErrorAt time.Time `json:"lastErrorAt,omitzero"`
}

// tally is the part of a Worker that changes.
type tally struct {
	mu      sync.Mutex
	status  Status
	resumed chan struct{} // closed by Resume; nil unless paused
	warned  time.Time     // of an outage
}

func (t *tally) update(change func(*Status)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.status)
}

// Status returns the worker's state and counts.
func (w *Worker) Status() Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.status
}

// Pause lets the calls in flight finish and starts no more until Resume. The
// worker stays in its group, so its partitions and offsets are kept.
func (w *Worker) Pause() {
	w.update(func(s *Status) {
		if !s.Paused {
			s.Paused, w.resumed = true, make(chan struct{})
		}
	})
}

// Resume undoes Pause.
func (w *Worker) Resume() {
	w.update(func(s *Status) {
		if s.Paused {
			close(w.resumed)
			s.Paused, w.resumed = false, nil
		}
	})
}

// awaitResume returns at once unless the worker is paused.
func (w *Worker) awaitResume(ctx context.Context) {
	w.mu.Lock()
	resumed := w.resumed
	w.mu.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-ctx.Done():
		}
	}
}

// note keeps err as the last error, and reports whether it differs from the one before.
func (w *Worker) note(err error) (fresh bool) {
	text := err.Error()
	w.update(func(s *Status) {
		fresh = s.LastError != text || time.Since(s.LastErrorAt) > time.Minute
		s.LastError, s.LastErrorAt = text, time.Now()
	})
	return fresh
}

// report notes an error, and logs it unless it merely repeats.
func (w *Worker) report(message string, err error) {
	if w.note(err) {
		w.options.Logger.Warn(message, "error", err)
	}
}

// outageIsNews is true once a minute at most, since every waiting call sees the same outage.
func (w *Worker) outageIsNews() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.warned) < time.Minute {
		return false
	}
	w.warned = time.Now()
	return true
}
