package auth

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"github.com/gorilla/sessions"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

// cookies keeps one text in each cookie, signed and encrypted with a key that replicas share.
type cookies struct {
	store *sessions.CookieStore
	// Browsers share a host's cookies among its ports, so each store names its own.
	suffix, path string
}

const sessionCookie = "session"

func newCookies(key []byte, basePath string) *cookies {
	c := &cookies{store: sessions.NewCookieStore(key[:32], key[32:]), suffix: digest(string(key))[:6], path: cmp.Or(basePath, "/")}
	c.store.MaxAge(0) // what a cookie holds carries its own expiry
	return c
}

func (c *cookies) name(kind string) string { return "tidemark_" + kind + "_" + c.suffix }

// get returns "" for a cookie that is missing or was tampered with.
func (c *cookies) get(r *http.Request, kind string) string {
	session, _ := c.store.New(r, c.name(kind))
	text, _ := session.Values["v"].(string)
	return text
}

// set deletes the cookie when lifetime is negative.
func (c *cookies) set(w http.ResponseWriter, r *http.Request, kind, text string, lifetime time.Duration) error {
	session := sessions.NewSession(c.store, c.name(kind))
	session.Values["v"] = text
	session.Options = &sessions.Options{Path: c.path, MaxAge: int(lifetime / time.Second),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || r.URL.Scheme == "https"}
	return session.Save(r, w)
}

// session returns the signed-in user, or an anonymous caller.
func (s *Service) session(r *http.Request) (*Principal, error) {
	text := s.cookies.get(r, sessionCookie)
	if text == "" {
		return &Principal{}, nil
	}
	p := &Principal{Kind: Person, credential: credential{id: digest(text)}, watcher: s.watcher}
	var u User
	err := s.db.QueryRowContext(r.Context(), `
		SELECT `+userColumns+`, expires_at, epoch FROM sessions JOIN users ON users.id = user_id, access_state
		WHERE hash = $1 AND expires_at > $2`, p.credential.id, time.Now().UnixMilli()).
		Scan(append(u.columns(), store.Time(&p.Expires), &p.credential.epoch)...)
	if errors.Is(err, sql.ErrNoRows) {
		return &Principal{}, nil
	} else if err != nil {
		return nil, storeDown(r.Context(), err)
	}
	s.mapGroups(&u)
	p.Name, p.Grants, p.credential.revision = u.Name, u.Grants, u.revision
	return p, nil
}

// startSession signs the browser in as u, with a secret that it has not had before.
func (s *Service) startSession(w http.ResponseWriter, r *http.Request, u User, how string) error {
	ctx, now, lifetime := r.Context(), time.Now(), time.Duration(s.config.SessionLifetime)
	text, hash := newSecret("")
	err := s.endingAccess(ctx, func(tx *sql.Tx) error {
		// A password that was reset while it was being checked must not open a session.
		current, err := store.Changed(ctx, tx, `UPDATE users SET signed_in_at = $1 WHERE id = $2 AND password_hash = $3`,
			now.UnixMilli(), u.id, u.passwordHash)
		if err != nil || !current {
			return cmp.Or(err, error(errWrongPassword))
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM sessions WHERE hash = $1`, From(ctx).credential.id); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO sessions (hash, user_id, expires_at) VALUES ($1, $2, $3)`,
			hash, u.id, now.Add(lifetime).UnixMilli())
		return err
	})
	s.recordAs(ctx, u.Name, audit.Entry{Action: "session.signin", Detail: how, Err: err})
	if err != nil {
		return err
	}
	return s.cookies.set(w, r, sessionCookie, text, lifetime)
}

// recordAs audits the action of somebody who is not signed in yet.
func (s *Service) recordAs(ctx context.Context, name string, e audit.Entry) {
	s.audit.Record(audit.WithActor(ctx, cmp.Or(name, "anonymous"), From(ctx).Address), e)
}

// SignOut ends the caller's session in the store, so that a copy of its cookie is worthless.
func (s *Service) SignOut(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	if p := From(ctx); p.Kind == Person {
		err := s.endingAccess(ctx, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `DELETE FROM sessions WHERE hash = $1`, p.credential.id)
			return err
		})
		s.audit.Record(ctx, audit.Entry{Action: "session.signout", Err: err})
		if err != nil {
			return err
		}
	}
	return s.cookies.set(w, r, sessionCookie, "", -time.Second)
}
