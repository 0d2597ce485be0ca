package auth_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
	"github.com/tidemark-kafka/tidemark/internal/units"
)

var streamRates = auth.Grant{Role: auth.Streamer, Topics: []string{"rates"}}

func (r replica) token(spec auth.TokenSpec) (auth.Token, *auth.Principal) {
	r.t.Helper()
	token, err := r.CreateToken(r.t.Context(), spec)
	must(r.t, err)
	p, err := r.bearer(token.Secret)
	must(r.t, err)
	return token, p
}

func TestRevokingEndsWatchesOnEveryReplica(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		a, b := start(t, db, auth.Config{}), start(t, db, auth.Config{})
		token, onA := a.token(auth.TokenSpec{Name: "ticker", Grant: streamRates, KeyPrefix: "EUR/"})
		_, bystander := b.token(auth.TokenSpec{Name: "other", Grant: streamRates})
		onB, err := b.bearer(token.Secret)
		if err != nil || onB.KeyPrefix != "EUR/" || onB.Actor() != "token:ticker" || !onB.Can(auth.Stream, "prod", "rates") {
			t.Fatalf("on the other replica: %+v, %v", onB, err)
		}
		here, there, untouched := watch(t, onA), watch(t, onB), watch(t, bystander)

		must(t, a.RevokeToken(t.Context(), token.ID))
		ends(t, here, auth.ErrRevoked)
		ends(t, there, auth.ErrRevoked)
		// A stream that was let in just before the revocation may start watching after it.
		ends(t, watch(t, onB), auth.ErrRevoked)
		if untouched.Err() != nil {
			t.Error("another token's watch ended")
		}
		_, err = b.bearer(token.Secret)
		refused(t, err, problem.Unauthorized, "revoked")
		refused(t, a.RevokeToken(t.Context(), token.ID), problem.NotFound, "no token")
		refused(t, a.RevokeToken(t.Context(), "\x00\xff"), problem.NotFound, "no token")
	})
}

func TestTokensExpire(t *testing.T) {
	db := storetest.SQLite(t)
	r := start(t, db, auth.Config{})
	token, _ := r.token(auth.TokenSpec{Name: "short", Grant: streamRates, ExpiresIn: new(units.Duration(time.Hour))})
	p, _ := r.bearer(token.Secret)
	if !p.Expires.Equal(token.CreatedAt.Add(time.Hour)) {
		t.Errorf("made at %v, expires at %v", token.CreatedAt, p.Expires)
	}
	p.Expires = time.Now().Add(10 * time.Millisecond)
	ends(t, watch(t, p), auth.ErrExpired)

	_, err := db.Exec(`UPDATE tokens SET expires_at = $1`, time.Now().UnixMilli())
	must(t, err)
	_, err = r.bearer(token.Secret)
	refused(t, err, problem.Unauthorized, "expired")
}

func TestTheStoreHoldsNoSecret(t *testing.T) {
	db := storetest.SQLite(t)
	r := start(t, db, auth.Config{})
	token, _ := r.token(auth.TokenSpec{Name: "ci", Grant: streamRates})
	link, err := r.Invite(t.Context(), "ops", streamRates)
	must(t, err)
	var dump string
	must(t, db.QueryRow(`SELECT (SELECT id || hash || name || grants FROM tokens) || (SELECT hash FROM links) || (SELECT group_concat(detail) FROM audit)`).Scan(&dump))
	tokens, err := r.Tokens(t.Context())
	must(t, err)
	_, code, _ := strings.Cut(link, "code=")
	if dump += fmt.Sprint(tokens[0].Secret); strings.Contains(dump, token.Secret) || strings.Contains(dump, code) {
		t.Errorf("a secret is kept in %s", dump)
	}
}

func TestOnlyStreamTokensWorkInTheQuery(t *testing.T) {
	const admin = "0123456789abcdef0123456789abcdef"
	r := start(t, storetest.SQLite(t), auth.Config{AdminToken: admin, Public: []auth.Public{{Topics: []string{"news"}}}})
	inQuery := func(token string) (*auth.Principal, error) {
		return r.Identify(httptest.NewRequest(http.MethodGet, "/stream?token="+token, nil))
	}
	stream, _ := r.token(auth.TokenSpec{Name: "stream", Grant: streamRates})
	if p, err := inQuery(stream.Secret); err != nil || !p.Can(auth.Stream, "prod", "rates") || !p.Can(auth.Stream, "prod", "news") {
		t.Errorf("a stream token: %+v, %v", p, err)
	}
	viewer, _ := r.token(auth.TokenSpec{Name: "viewer", Grant: auth.Grant{Role: auth.Viewer, Topics: []string{"rates"}}})
	for _, token := range []string{viewer.Secret, admin} {
		p, err := inQuery(token)
		refused(t, err, problem.Forbidden, "stream role")
		if p.Can(auth.Stream, "prod", "rates") {
			t.Error("a refused caller has rights")
		}
	}
	if p, err := inQuery(""); err != nil || !p.Can(auth.Stream, "prod", "news") || p.Can(auth.Read, "prod", "news") || p.Can(auth.Stream, "prod", "rates") {
		t.Errorf("an anonymous caller should stream the public topic and no more: %v", err)
	}
	p, err := r.bearer(admin)
	must(t, err)
	must(t, p.Check(auth.Write, "prod", "rates"))
	must(t, p.Check(auth.Read, "archive", "rates"))
	refused(t, p.Check(auth.Write, "archive", "rates"), problem.Forbidden, "read-only")
	refused(t, p.Check(auth.Manage, "archive", auth.Any), problem.Forbidden, "read-only")
}

func TestBadTokensAreNotMade(t *testing.T) {
	r := start(t, storetest.SQLite(t), auth.Config{})
	for want, spec := range map[string]auth.TokenSpec{
		"needs a name": {Name: " ", Grant: streamRates},
		"on one line":  {Name: "a\nb", Grant: streamRates},
		"is unknown":   {Name: "a"},
		"stream role":  {Name: "a", Grant: auth.Grant{Role: auth.Viewer}, KeyPrefix: "EUR/"},
		"empty list":   {Name: "a", Grant: auth.Grant{Role: auth.Streamer, Topics: []string{}}},
		"not a name":   {Name: "a", Grant: auth.Grant{Role: auth.Streamer, Topics: []string{""}}},
		"above zero":   {Name: "a", Grant: streamRates, ExpiresIn: new(units.Duration)},
	} {
		_, err := r.CreateToken(t.Context(), spec)
		refused(t, err, problem.Invalid, want)
	}
	// Without an admin token, the empty one must not pass for it.
	_, err := r.bearer("")
	refused(t, err, problem.Unauthorized, "unknown")
}
