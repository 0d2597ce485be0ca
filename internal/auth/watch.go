package auth

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/tidemark-kafka/tidemark/internal/store"
)

// The causes of a context from Watch.
var (
	ErrExpired = errors.New("the token or session has expired")
	ErrRevoked = errors.New("the token was revoked or the session ended")
	ErrChanged = errors.New("the caller's roles have changed") // connecting again may work
)

// Watch returns a context that ends when the caller's access does, with
// ErrExpired, ErrRevoked or ErrChanged as its context.Cause. It starts no
// goroutine and makes no query. Call stop when the work is over.
func Watch(ctx context.Context, p *Principal) (_ context.Context, stop context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stopTimer := func() {}
	if !p.Expires.IsZero() {
		ctx, stopTimer = context.WithDeadlineCause(ctx, p.Expires, ErrExpired)
	}
	entry := &watch{credential: p.credential, cancel: cancel}
	if p.watcher != nil {
		p.watcher.open.Store(entry, nil)
	}
	return ctx, func() {
		if p.watcher != nil {
			p.watcher.open.Delete(entry)
		}
		cancel(nil)
		stopTimer()
	}
}

// credential is a session or a token as it was when it was last seen in the store.
type credential struct {
	id       string
	revision int64 // of the user's roles
	epoch    int64 // of the whole store: it moves whenever any access ends or changes
}

type watch struct {
	credential
	cancel context.CancelCauseFunc
}

type watcher struct {
	open sync.Map // of *watch
	wake chan struct{}
}

// endingAccess runs a transaction that may end or change somebody's access.
// This replica's watches hear of it at once, the others' at their next poll.
func (s *Service) endingAccess(ctx context.Context, work func(*sql.Tx) error) error {
	err := s.db.Tx(ctx, func(tx *sql.Tx) error {
		// The row's lock also makes such transactions take turns.
		if _, err := tx.ExecContext(ctx, `UPDATE access_state SET epoch = epoch + 1`); err != nil {
			return err
		}
		return work(tx)
	})
	select {
	case s.watcher.wake <- struct{}{}:
	default:
	}
	return err
}

// endWatches reads the epoch and, only if some watch has not been checked since
// it moved, the live credentials: two queries at most, however many watch.
func (s *Service) endWatches(ctx context.Context) error {
	var epoch int64
	if err := s.db.QueryRowContext(ctx, `SELECT epoch FROM access_state`).Scan(&epoch); err != nil {
		return err
	}
	var stale []*watch
	for key := range s.watcher.open.Range {
		if w := key.(*watch); w.epoch != epoch {
			stale = append(stale, w)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	live, err := store.All(ctx, s.db, func(c *credential) []any { return []any{&c.id, &c.revision} }, `
		SELECT hash, revision FROM sessions JOIN users ON users.id = user_id
		UNION ALL SELECT id, 0 FROM tokens`)
	if err != nil {
		return err
	}
	revisions := make(map[string]int64, len(live))
	for _, c := range live {
		revisions[c.id] = c.revision
	}
	for _, w := range stale {
		if revision, ok := revisions[w.id]; !ok {
			w.cancel(ErrRevoked)
		} else if revision != w.revision {
			w.cancel(ErrChanged)
		}
		w.epoch = epoch
	}
	return nil
}
