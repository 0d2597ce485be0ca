package auth

import (
	"context"
	"errors"
	"sync"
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
}
