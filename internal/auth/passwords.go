package auth

import (
	"context"
	"database/sql"
	"errors"
	"net/http"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/problem"
)

var errWrongPassword = problem.New(problem.Unauthorized, "the name or the password is wrong")

// checkPassword is throttled, and audits a wrong password under action.
func (s *Service) checkPassword(ctx context.Context, action, name, password string) (User, error) {
	u, err := s.User(ctx, name)
	if err != nil && problem.Of(err).Kind != problem.NotFound {
		return u, err
	}
	attempt := newAttempt(foldName(name), From(ctx).Address)
	if err := attempt.count(ctx, s.db); err != nil {
		return u, err
	}
	if !passwordMatches(u.passwordHash, password) {
		// An unknown name is not kept: it is often a password typed in the wrong field.
		s.recordAs(ctx, u.Name, audit.Entry{Action: action, Detail: "wrong name or password", Err: errWrongPassword})
		return u, errWrongPassword
	}
	return u, attempt.forgive(ctx, s.db)
}

// SignIn starts a session if the password is right.
func (s *Service) SignIn(w http.ResponseWriter, r *http.Request, name, password string) error {
	u, err := s.checkPassword(r.Context(), "session.signin", name, password)
	if err != nil {
		return err
	}
	return s.startSession(w, r, u, "password")
}

// ChangePassword sets a user's password and ends their sessions, except the caller's.
func (s *Service) ChangePassword(ctx context.Context, name, current, next string) error {
	hash, err := hashPassword(next)
	if err != nil {
		return err
	}
	u, err := s.checkPassword(ctx, "user.password", name, current)
	if errors.Is(err, errWrongPassword) {
		return problem.New(problem.Invalid, "the current password is wrong")
	} else if err != nil {
		return err
	}
	err = s.endingAccess(ctx, func(tx *sql.Tx) error { return replacePassword(ctx, tx, u.id, hash, From(ctx).credential.id) })
	s.audit.Record(ctx, audit.Entry{Action: "user.password", Detail: u.Name, Err: err})
	return err
}

// replacePassword also ends every other way in that the user had, but for one session.
func replacePassword(ctx context.Context, tx *sql.Tx, userID, hash, keepSession string) error {
	if _, err := tx.ExecContext(ctx, `UPDATE users SET password_hash = $1 WHERE id = $2`, hash, userID); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM links WHERE user_id = $1`, userID); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `DELETE FROM sessions WHERE user_id = $1 AND hash <> $2`, userID, keepSession)
	return err
}
