package auth

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

const (
	// FirstAdmin is the user that the first start makes.
	FirstAdmin = "admin"
	// LinkPath is where one-time links lead, with their secret in code=.
	LinkPath     = "/signin/link"
	linkLifetime = 24 * time.Hour
)

var errDeadLink = problem.New(problem.NotFound, "this link has been used or has expired: ask an admin for another, or run “console user link” beside the console")

// Welcome returns the link to print at a start, or "". With always set, as in
// the demo, it signs the first admin in. Otherwise it lets them choose their
// password, for as long as nobody has another way to sign in.
func (s *Service) Welcome(ctx context.Context, always bool) (string, error) {
	ctx = AsSystem(ctx, "startup")
	users, err := s.Users(ctx)
	if err != nil {
		return "", err
	}
	if !always && (s.config.OIDC != nil || slices.ContainsFunc(users, func(u User) bool { return u.HasPassword() })) {
		return "", nil
	}
	if err := s.AddUser(ctx, FirstAdmin, Grant{Role: Admin}); err != nil && problem.Of(err).Kind != problem.Conflict {
		return "", err
	}
	return s.newLink(ctx, s.db, FirstAdmin, !always)
}

// SignInLink returns a link that signs a user in once, without their password.
func (s *Service) SignInLink(ctx context.Context, name string) (string, error) {
	link, err := s.newLink(ctx, s.db, name, false)
	s.audit.Record(ctx, audit.Entry{Action: "user.link", Detail: foldName(name), Err: err})
	return link, err
}

// ResetPassword ends a user's password and sessions, and returns a link at which they choose a new one.
func (s *Service) ResetPassword(ctx context.Context, name string) (link string, err error) {
	err = s.endingAccess(ctx, func(tx *sql.Tx) error {
		u, err := s.user(ctx, tx, name)
		if err != nil {
			return err
		}
		if err := replacePassword(ctx, tx, u.id, "", From(ctx).credential.id); err != nil {
			return err
		}
		link, err = s.newLink(ctx, tx, name, true)
		return err
	})
	s.audit.Record(ctx, audit.Entry{Action: "user.reset", Detail: foldName(name), Err: err})
	return link, err
}

// Invite adds a user and returns a link at which they choose their password.
func (s *Service) Invite(ctx context.Context, name string, grant Grant) (string, error) {
	if err := s.AddUser(ctx, name, grant); err != nil {
		return "", err
	}
	return s.newLink(ctx, s.db, name, true)
}

func (s *Service) newLink(ctx context.Context, q store.Querier, name string, setsPassword bool) (string, error) {
	u, err := s.user(ctx, q, name)
	if err != nil {
		return "", err
	}
	if u.SSO() {
		return "", problem.New(problem.Conflict, "%s signs in at the identity provider only", u.Name)
	}
	code, hash := newSecret("")
	_, err = q.ExecContext(ctx, `INSERT INTO links (hash, user_id, sets_password, expires_at) VALUES ($1, $2, $3, $4)`,
		hash, u.id, setsPassword, time.Now().Add(linkLifetime).UnixMilli())
	return cmp.Or(s.site.PublicURL, "http://127.0.0.1:8080") + LinkPath + "?code=" + code, err
}

// Link is a one-time link that can still be used.
type Link struct {
	User         User
	SetsPassword bool
}

// Link looks a link up without using it.
func (s *Service) Link(ctx context.Context, code string) (link Link, err error) {
	err = s.db.QueryRowContext(ctx, `
		SELECT `+userColumns+`, sets_password FROM links JOIN users ON users.id = user_id WHERE hash = $1 AND expires_at > $2`,
		digest(code), time.Now().UnixMilli()).Scan(append(link.User.columns(), &link.SetsPassword)...)
	if errors.Is(err, sql.ErrNoRows) {
		return link, errDeadLink
	}
	return link, err
}

// UseLink spends a link and starts a session. It sets the password if the link is for that.
func (s *Service) UseLink(w http.ResponseWriter, r *http.Request, code, password string) error {
	ctx := r.Context()
	link, err := s.Link(ctx, code)
	if err != nil {
		return err
	}
	u, how := link.User, "one-time link"
	if link.SetsPassword {
		how += ", with a new password"
		if u.passwordHash, err = hashPassword(password); err != nil {
			return err
		}
	}
	err = s.endingAccess(ctx, func(tx *sql.Tx) error {
		switch first, err := store.Changed(ctx, tx, `DELETE FROM links WHERE hash = $1`, digest(code)); {
		case err != nil:
			return err
		case !first:
			return errDeadLink
		case link.SetsPassword:
			return replacePassword(ctx, tx, u.id, u.passwordHash, "")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.startSession(w, r, u, how)
}
