package auth

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/units"
)

// TokenSpec describes a token to make.
type TokenSpec struct {
	Name      string `json:"name" arg:"" help:"What the token is for."`
	Grant     `embed:""`
	KeyPrefix string          `json:"keyPrefix" placeholder:"TEXT" help:"Limit a stream token to keys that start with this."`
	ExpiresIn *units.Duration `json:"expiresIn" placeholder:"DURATION" help:"Lifetime, such as 24h or 90d; unlimited if unset."`
}

// Token is a bearer token. Only the one that CreateToken returns holds the secret.
type Token struct {
	ID     string `json:"id"`
	Secret string `json:"token,omitempty"`
	Name   string `json:"name"`
	Grant
	KeyPrefix string    `json:"keyPrefix,omitempty"`
	CreatedBy string    `json:"createdBy"`
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	UsedAt    time.Time `json:"usedAt,omitzero"`
}

// Expired reports whether the token's time is over.
func (t *Token) Expired() bool { return !t.ExpiresAt.IsZero() && !time.Now().Before(t.ExpiresAt) }

const tokenColumns = `id, name, grants, key_prefix, created_by, created_at, expires_at, used_at`

func (t *Token) columns() []any {
	return []any{&t.ID, &t.Name, store.JSON(&t.Grant), &t.KeyPrefix, &t.CreatedBy,
		store.Time(&t.CreatedAt), store.Time(&t.ExpiresAt), store.Time(&t.UsedAt)}
}

func (spec *TokenSpec) validate() error {
	switch {
	case spec.Name == "" || !plainText(spec.Name, 100):
		return problem.New(problem.Invalid, "a token needs a name of up to 100 characters, on one line")
	case !plainText(spec.KeyPrefix, 1000):
		return problem.New(problem.Invalid, "a key prefix is up to 1,000 characters of text, on one line")
	case spec.ExpiresIn != nil && *spec.ExpiresIn <= 0:
		return problem.New(problem.Invalid, "a lifetime must be above zero; leave it out for a token that never expires")
	case spec.KeyPrefix != "" && spec.Role != Streamer:
		return problem.New(problem.Invalid, "only a token with the stream role can be limited to a key prefix")
	}
	return spec.Validate()
}

func plainText(text string, limit int) bool {
	return utf8.ValidString(text) && utf8.RuneCountInString(text) <= limit && !strings.ContainsFunc(text, unicode.IsControl)
}

// CreateToken makes a token. Its secret cannot be had again.
func (s *Service) CreateToken(ctx context.Context, spec TokenSpec) (Token, error) {
	spec.Name = strings.TrimSpace(spec.Name)
	if err := spec.validate(); err != nil {
		return Token{}, err
	}
	text, hash := newSecret("tmk_")
	t := Token{ID: newID(), Secret: text, Name: spec.Name, Grant: spec.Grant, KeyPrefix: spec.KeyPrefix,
		CreatedBy: From(ctx).Actor(), CreatedAt: time.Now().UTC().Truncate(time.Millisecond)}
	if spec.ExpiresIn != nil {
		t.ExpiresAt = t.CreatedAt.Add(time.Duration(*spec.ExpiresIn))
	}
	_, err := s.db.ExecContext(ctx, `INSERT INTO tokens (`+tokenColumns+`, hash) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		append(t.columns(), hash)...)
	s.audit.Record(ctx, audit.Entry{Action: "token.create", Detail: fmt.Sprintf("%s (%s): %s", t.Name, t.ID, t.Grant), Err: err})
	return t, err
}

// Tokens lists the tokens, newest first.
func (s *Service) Tokens(ctx context.Context) ([]Token, error) {
	return store.All(ctx, s.db, (*Token).columns, `SELECT `+tokenColumns+` FROM tokens ORDER BY created_at DESC, id`)
}

// RevokeToken deletes a token and ends the streams opened with it.
func (s *Service) RevokeToken(ctx context.Context, id string) error {
	var name string
	err := sql.ErrNoRows
	if plainText(id, 100) {
		err = s.endingAccess(ctx, func(tx *sql.Tx) error {
			return tx.QueryRowContext(ctx, `DELETE FROM tokens WHERE id = $1 RETURNING name`, id).Scan(&name)
		})
	}
	if errors.Is(err, sql.ErrNoRows) {
		return problem.New(problem.NotFound, "there is no token with that id")
	}
	s.audit.Record(ctx, audit.Entry{Action: "token.revoke", Detail: fmt.Sprintf("%s (%s)", name, id), Err: err})
	return err
}

func (s *Service) storedToken(ctx context.Context, text string) (*Principal, error) {
	var t Token
	var epoch int64
	err := s.db.QueryRowContext(ctx, `SELECT `+tokenColumns+`, epoch FROM tokens, access_state WHERE hash = $1`, digest(text)).
		Scan(append(t.columns(), &epoch)...)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, problem.New(problem.Unauthorized, "the token is unknown or was revoked")
	case err != nil:
		return nil, storeDown(ctx, err)
	case t.Expired():
		return nil, problem.New(problem.Unauthorized, "the token expired at %s", t.ExpiresAt.Format(time.RFC3339))
	}
	if time.Since(t.UsedAt) > time.Minute {
		s.used.Store(t.ID, nil) // stored later, so that a request never waits for the write lock
	}
	return &Principal{Kind: Bearer, Name: t.Name, Grants: []Grant{t.Grant}, KeyPrefix: t.KeyPrefix, Expires: t.ExpiresAt,
		credential: credential{id: t.ID, epoch: epoch}, watcher: s.watcher}, nil
}

func (s *Service) storeUses(ctx context.Context) error {
	for id := range s.used.Range {
		if _, err := s.db.ExecContext(ctx, `UPDATE tokens SET used_at = $1 WHERE id = $2`, time.Now().UnixMilli(), id); err != nil {
			return err
		}
		s.used.Delete(id)
	}
	return nil
}
