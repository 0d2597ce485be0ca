package auth

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

// User is a person who can sign in.
type User struct {
	Name   string
	Grants []Grant
	// Groups is set for users of single sign-on. Their Grants follow from it
	// by the configuration in force, so a mapping that is removed ends at once.
	Groups     []string
	CreatedAt  time.Time
	SignedInAt time.Time

	id, passwordHash string
	revision         int64
}

// SSO reports whether the identity provider vouches for the user.
func (u *User) SSO() bool { return u.Groups != nil }

// HasPassword reports whether the user has chosen a password.
func (u *User) HasPassword() bool { return u.passwordHash != "" }

// Roles reads like "editor on rates*; viewer on all topics".
func (u *User) Roles() string {
	roles := make([]string, len(u.Grants))
	for i, g := range u.Grants {
		roles[i] = g.String()
	}
	if len(roles) == 0 {
		return "no role"
	}
	return strings.Join(roles, "; ")
}

const userColumns = `users.id, name, password_hash, sso_groups, grants, revision, created_at, signed_in_at`

func (u *User) columns() []any {
	return []any{&u.id, &u.Name, &u.passwordHash, store.JSON(&u.Groups), store.JSON(&u.Grants), &u.revision,
		store.Time(&u.CreatedAt), store.Time(&u.SignedInAt)}
}

func (s *Service) mapGroups(u *User) {
	if u.SSO() {
		u.Grants = s.config.OIDC.grants(u.Groups)
	}
}

// Users lists the users by name.
func (s *Service) Users(ctx context.Context) ([]User, error) {
	users, err := store.All(ctx, s.db, (*User).columns, `SELECT `+userColumns+` FROM users ORDER BY name`)
	for i := range users {
		s.mapGroups(&users[i])
	}
	return users, err
}

// User returns one user, or a NotFound problem.
func (s *Service) User(ctx context.Context, name string) (User, error) {
	return s.user(ctx, s.db, name)
}

func (s *Service) user(ctx context.Context, q store.Querier, name string) (u User, err error) {
	err = sql.ErrNoRows
	if name = foldName(name); plainText(name, 300) {
		err = q.QueryRowContext(ctx, `SELECT `+userColumns+` FROM users WHERE name = $1`, name).Scan(u.columns()...)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return u, problem.New(problem.NotFound, "there is no user named %q", name)
	}
	s.mapGroups(&u)
	return u, err
}

func foldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

var userName = regexp.MustCompile(`^[a-z0-9][a-z0-9._@+-]{0,127}$`)

// AddUser makes a user, who needs a link from ResetPassword or SignInLink to get in.
func (s *Service) AddUser(ctx context.Context, name string, grants ...Grant) error {
	u := User{Name: foldName(name), Grants: grants}
	if !userName.MatchString(u.Name) || u.Name == "anonymous" {
		return problem.New(problem.Invalid, "%q cannot be a user's name: use up to 128 letters, digits and . _ @ + -", name)
	}
	if err := validateAll(grants); err != nil {
		return err
	}
	added, err := store.Changed(ctx, s.db, `
		INSERT INTO users (id, name, grants, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT (name) DO NOTHING`,
		newID(), u.Name, store.JSON(&u.Grants), time.Now().UnixMilli())
	if err == nil && !added {
		return problem.New(problem.Conflict, "there is already a user named %s", u.Name)
	}
	s.audit.Record(ctx, audit.Entry{Action: "user.add", Detail: u.Name + ": " + u.Roles(), Err: err})
	return err
}

func validateAll(grants []Grant) error {
	for _, g := range grants {
		if err := g.Validate(); err != nil {
			return err
		}
	}
	return nil
}

// Grant gives a user one more role.
func (s *Service) Grant(ctx context.Context, name string, grant Grant) error {
	if err := grant.Validate(); err != nil {
		return err
	}
	return s.changeGrants(ctx, name, "user.grant", grant.String(), func(others []Grant, _ bool) ([]Grant, error) {
		return append(others, grant), nil
	})
}

// Revoke takes from a user the role that Grant.String describes.
func (s *Service) Revoke(ctx context.Context, name, role string) error {
	return s.changeGrants(ctx, name, "user.revoke", role, func(others []Grant, held bool) ([]Grant, error) {
		if !held {
			return nil, problem.New(problem.NotFound, "%s does not have the role %q", name, role)
		}
		return others, nil
	})
}

func (s *Service) changeGrants(ctx context.Context, name, action, role string, change func(others []Grant, held bool) ([]Grant, error)) error {
	err := s.endingAccess(ctx, func(tx *sql.Tx) error {
		u, err := s.user(ctx, tx, name)
		if err != nil {
			return err
		}
		if u.SSO() {
			return problem.New(problem.Conflict, "the roles of %s follow from their groups at the identity provider", u.Name)
		}
		before := len(u.Grants)
		others := slices.DeleteFunc(u.Grants, func(g Grant) bool { return g.String() == role })
		if u.Grants, err = change(others, len(others) < before); err != nil {
			return err
		}
		if From(ctx).Actor() == u.Name && !(&Principal{Grants: u.Grants}).Can(Administer, All, All) {
			return problem.New(problem.Conflict, "you would lock yourself out: another admin has to take this role from you")
		}
		_, err = tx.ExecContext(ctx, `UPDATE users SET grants = $1, revision = revision + 1 WHERE id = $2`, store.JSON(&u.Grants), u.id)
		return err
	})
	s.audit.Record(ctx, audit.Entry{Action: action, Detail: foldName(name) + ": " + role, Err: err})
	return err
}

// RemoveUser deletes a user and ends their sessions. The tokens that they
// made, whose secrets they have seen, go too unless keepTokens is set.
func (s *Service) RemoveUser(ctx context.Context, name string, keepTokens bool) error {
	detail := foldName(name)
	err := s.endingAccess(ctx, func(tx *sql.Tx) error {
		u, err := s.user(ctx, tx, name)
		if err != nil {
			return err
		}
		if From(ctx).Actor() == u.Name {
			return problem.New(problem.Conflict, "you cannot remove yourself: ask another admin")
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM users WHERE id = $1`, u.id); err != nil || keepTokens {
			return err
		}
		revoked, err := store.All(ctx, tx, func(id *string) []any { return []any{id} },
			`DELETE FROM tokens WHERE created_by = $1 RETURNING id`, u.Name)
		if len(revoked) > 0 {
			detail += fmt.Sprintf(", with their tokens %s", strings.Join(revoked, ", "))
		}
		return err
	})
	s.audit.Record(ctx, audit.Entry{Action: "user.remove", Detail: detail, Err: err})
	return err
}
