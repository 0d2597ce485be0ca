package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/secret"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

// OIDCConfig sets up single sign-on.
type OIDCConfig struct {
	Issuer       string       `yaml:"issuer"`
	ClientID     string       `yaml:"client-id"`
	ClientSecret secret.Value `yaml:"client-secret"` // a public client has none
	Label        string       `yaml:"label"`         // the provider's name on the sign-in page
	Scopes       []string     `yaml:"scopes"`        // beyond openid, profile and email
	// GroupsClaim is a claim's name, or a path such as realm_access.roles.
	GroupsClaim string             `yaml:"groups-claim"`
	Groups      map[string][]Grant `yaml:"groups"`
}

func (c *OIDCConfig) validate() error {
	if c.ClientID == "" || len(c.Groups) == 0 {
		return errors.New("client-id and groups are both needed: only members of mapped groups can sign in")
	}
	errs := []error{checkKeySource("issuer", c.Issuer)}
	for group, grants := range c.Groups {
		errs = append(errs, within("group "+group, validateAll(grants)))
	}
	return errors.Join(errs...)
}

func (c *OIDCConfig) grants(groups []string) (grants []Grant) {
	if c == nil {
		return nil
	}
	for _, group := range groups {
		grants = append(grants, c.Groups[group]...)
	}
	return grants
}

// CallbackPath is where the identity provider sends the browser back.
const CallbackPath = "/signin/oidc/callback"

// SSOLabel names the identity provider, or is "" without one.
func (s *Service) SSOLabel() string {
	if s.config.OIDC == nil {
		return ""
	}
	return cmp.Or(s.config.OIDC.Label, "single sign-on")
}

// provider is discovered on first use, so that the console starts while it is down.
type provider = atomic.Pointer[oidc.Provider]

func (s *Service) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	config := s.config.OIDC
	if config == nil {
		return nil, nil, problem.New(problem.NotFound, "single sign-on is not set up")
	}
	p := s.provider.Load()
	if p == nil {
		var err error
		if p, err = oidc.NewProvider(oidc.ClientContext(ctx, issuerClient), config.Issuer); err != nil {
			slog.Warn("cannot discover the identity provider", "error", err)
			return nil, nil, problem.New(problem.Unavailable, "the identity provider cannot be reached; the console's log says why")
		}
		s.provider.Store(p)
	}
	return p, &oauth2.Config{
		ClientID: config.ClientID, ClientSecret: string(config.ClientSecret), Endpoint: p.Endpoint(),
		RedirectURL: s.site.PublicURL + CallbackPath,
		Scopes:      append([]string{oidc.ScopeOpenID, "profile", "email"}, config.Scopes...),
	}, nil
}

// flow is a sign-in under way. It travels in a cookie, so any replica can finish it.
type flow struct {
	State, Nonce, Verifier, Next string
	Expires                      time.Time
}

const (
	flowCookie   = "oidc"
	flowLifetime = 15 * time.Minute
)

// BeginSSO returns the provider's address to send the browser to. FinishSSO gives next back.
func (s *Service) BeginSSO(w http.ResponseWriter, r *http.Request, next string) (string, error) {
	_, client, err := s.discover(r.Context())
	if err != nil {
		return "", err
	}
	if len(next) > 1000 { // it would not fit in a cookie
		next = ""
	}
	f := flow{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), next, time.Now().Add(flowLifetime)}
	text, err := json.Marshal(f)
	if err != nil {
		return "", err
	}
	return client.AuthCodeURL(f.State, oidc.Nonce(f.Nonce), oauth2.S256ChallengeOption(f.Verifier)),
		s.cookies.set(w, r, flowCookie, string(text), flowLifetime)
}

// FinishSSO checks the provider's answer and starts a session for a member of a mapped group.
func (s *Service) FinishSSO(w http.ResponseWriter, r *http.Request) (next string, err error) {
	ctx, query := r.Context(), r.URL.Query()
	var f flow
	if json.Unmarshal([]byte(s.cookies.get(r, flowCookie)), &f) != nil || f.State != query.Get("state") || time.Now().After(f.Expires) {
		return "", problem.New(problem.Unauthorized, "this sign-in took too long, or did not start in this browser at %s: try again", s.site.PublicURL)
	}
	if err := s.cookies.set(w, r, flowCookie, "", -time.Second); err != nil {
		return "", err
	}
	if reason := query.Get("error"); reason != "" {
		return "", problem.New(problem.Unauthorized, "the identity provider refused: %s", cmp.Or(query.Get("error_description"), reason))
	}
	who, err := s.redeem(oidc.ClientContext(ctx, issuerClient), f, query.Get("code"))
	if err != nil {
		slog.Warn("single sign-on failed", "error", err)
		err = problem.New(problem.Unauthorized, "the identity provider's answer was not accepted; the console's log says why")
		if newAttempt("sso:", From(ctx).Address).count(ctx, s.db) == nil { // anybody can get here, and must not fill the audit log
			s.recordAs(ctx, "", audit.Entry{Action: "session.signin", Detail: "single sign-on", Err: err})
		}
		return "", err
	}
	u, err := s.enrol(ctx, who)
	if err != nil {
		return "", err
	}
	return f.Next, s.startSession(w, r, u, "single sign-on")
}

// identity is a person as the provider describes them.
type identity struct {
	subject, name string
	groups        []string // only those that are mapped
}

func (s *Service) redeem(ctx context.Context, f flow, code string) (who identity, err error) {
	p, client, err := s.discover(ctx)
	if err != nil {
		return who, err
	}
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(f.Verifier))
	if err != nil {
		return who, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	idToken, err := p.Verifier(&oidc.Config{ClientID: client.ClientID}).Verify(ctx, raw)
	if err != nil {
		return who, err
	}
	if idToken.Nonce != f.Nonce || idToken.Subject == "" {
		return who, errors.New("the ID token has the wrong nonce, or no subject")
	}
	var claims json.RawMessage
	if err := idToken.Claims(&claims); err != nil {
		return who, err
	}
	groupsClaim := cmp.Or(s.config.OIDC.GroupsClaim, "groups")
	groups := claim(claims, groupsClaim)
	if !groups.Exists() && p.UserInfoEndpoint() != "" { // some providers keep ID tokens thin
		info, err := p.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
		if err != nil {
			return who, err
		}
		if info.Subject != idToken.Subject || info.Claims(&claims) != nil {
			return who, errors.New("the user info is not that of the ID token's subject")
		}
		groups = claim(claims, groupsClaim)
	}
	who.subject = idToken.Issuer + " " + idToken.Subject
	who.name = "sso:" + foldName(cmp.Or(claim(claims, "preferred_username").Str, claim(claims, "email").Str, idToken.Subject))
	if !plainText(who.name, 280) {
		return who, fmt.Errorf("%q cannot be a user's name", who.name)
	}
	for _, group := range groups.Array() {
		if len(s.config.OIDC.Groups[group.String()]) > 0 {
			who.groups = append(who.groups, group.String())
		}
	}
	slices.Sort(who.groups)
	return who, nil
}

// claim takes name first as it stands, since claims are often named by URLs, and then as a path.
func claim(claims []byte, name string) gjson.Result {
	if found := gjson.GetBytes(claims, gjson.Escape(name)); found.Exists() {
		return found
	}
	return gjson.GetBytes(claims, name)
}

// enrol brings the store in line with the provider. A user is known by subject,
// never by name: at many providers people choose their own.
func (s *Service) enrol(ctx context.Context, who identity) (u User, err error) {
	err = s.endingAccess(ctx, func(tx *sql.Tx) error {
		if len(who.groups) == 0 {
			_, err := tx.ExecContext(ctx, `DELETE FROM users WHERE subject = $1`, who.subject)
			return err
		}
		if _, err := s.user(ctx, tx, who.name); err == nil { // taken, if not by this subject
			who.name += "#" + digest(who.subject)[:8]
		}
		return tx.QueryRowContext(ctx, `
			INSERT INTO users (id, name, subject, sso_groups, grants, created_at) VALUES ($1, $2, $3, $4, '[]', $5)
			ON CONFLICT (subject) DO UPDATE SET sso_groups = excluded.sso_groups,
				revision = users.revision + CASE WHEN users.sso_groups = excluded.sso_groups THEN 0 ELSE 1 END
			RETURNING `+userColumns, newID(), who.name, who.subject, store.JSON(&who.groups), time.Now().UnixMilli()).Scan(u.columns()...)
	})
	if err == nil && len(who.groups) == 0 {
		err = problem.New(problem.Forbidden, "none of your groups has a role in this console: ask its admin")
		s.recordAs(ctx, who.name, audit.Entry{Action: "session.signin", Detail: "single sign-on: no mapped group", Err: err})
	}
	return u, err
}
