package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// identityProvider is an OpenID provider that insists on PKCE, and vouches for whoever is set as next.
type identityProvider struct {
	url string
	key *rsa.PrivateKey

	mu       sync.Mutex
	next     jwt.MapClaims
	userInfo jwt.MapClaims
	asked    map[string]url.Values // authorization requests by code
}

func startIdentityProvider(t *testing.T) *identityProvider {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	p := &identityProvider{key: key, asked: map[string]url.Values{}}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *identityProvider) vouch(claims, userInfo jwt.MapClaims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.next, p.userInfo = claims, userInfo
}

func (p *identityProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	answer := func(value any) { _ = json.NewEncoder(w).Encode(value) }
	switch r.URL.Path {
	case "/.well-known/openid-configuration":
		answer(map[string]string{"issuer": p.url, "authorization_endpoint": p.url + "/authorize",
			"token_endpoint": p.url + "/token", "jwks_uri": p.url + "/keys", "userinfo_endpoint": p.url + "/me"})
	case "/keys":
		answer(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: p.key.Public()}}})
	case "/me":
		answer(p.userInfo)
	case "/authorize":
		code := rand.Text()
		p.asked[code] = r.URL.Query()
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code="+code+"&state="+r.FormValue("state"), http.StatusFound)
	case "/token":
		asked := p.asked[r.FormValue("code")]
		delete(p.asked, r.FormValue("code"))
		_, secret, _ := r.BasicAuth()
		if secret != "client-secret-value" || asked.Get("redirect_uri") != r.FormValue("redirect_uri") || asked.Get("code_challenge_method") != "S256" ||
			asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		claims := jwt.MapClaims{"iss": p.url, "aud": "console", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce")}
		maps.Copy(claims, p.next)
		idToken, _ := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(p.key)
		answer(map[string]string{"access_token": "access", "token_type": "Bearer", "id_token": idToken})
	}
}

func (p *identityProvider) settings(groups string) string {
	return fmt.Sprintf("oidc: {issuer: %q, client-id: console, client-secret: '${OIDC_SECRET}', label: Acme ID, groups-claim: realm.roles, groups: {%s}}", p.url, groups)
}

// authorize starts a sign-in, and returns the callback's path and the cookie that belongs to it.
func (p *identityProvider) authorize(t *testing.T, c harness.Client) (callback, cookie string) {
	t.Helper()
	begun := c.As("").Get(t, "/signin/oidc").Expect(303)
	back := harness.Client{}.Get(t, begun.Header.Get("Location")).Expect(302).Header.Get("Location")
	return back[strings.Index(back, "/signin/"):], cookieOf(begun)
}

func member(subject, name string, groups ...string) jwt.MapClaims {
	return jwt.MapClaims{"sub": subject, "preferred_username": name, "realm": map[string]any{"roles": groups}}
}

func TestSingleSignOn(t *testing.T) {
	provider := startIdentityProvider(t)
	const platform, treasury = "platform: [{role: admin}]", `treasury: [{role: editor, topics: ["rates*"]}]`
	file := harness.File(t, "console.yaml", provider.settings(platform+", "+treasury))
	console := harness.Start(t, []string{"OIDC_SECRET=client-secret-value"}, "serve", "--brokers", kafka.Fake(t).Addr(), "--config", file)
	visitor := console.As("")
	signIn := func(claims, userInfo jwt.MapClaims) harness.Response {
		provider.vouch(claims, userInfo)
		callback, cookie := provider.authorize(t, visitor)
		return visitor.Get(t, callback, "Cookie", cookie)
	}
	account := func(cookie string) harness.Response { return visitor.Get(t, "/account", "Cookie", cookie) }

	provider.vouch(member("1", "Ops", "unmapped", "treasury"), nil)
	b := visitor.Browser(t)
	b.Open("/account")
	b.Audit("sign-in-sso")
	b.Click("a", "Continue with Acme ID")
	b.See("dd", "sso:ops")
	b.See("dd", "editor on rates*")

	// Another person who takes the same name gets an account of their own.
	namesake := cookieOf(signIn(member("2", "ops", "platform"), nil).Expect(303))
	account(namesake).Expect(200, "sso:ops#", "admin on all topics")
	console.Get(t, "/users/sso:ops").Expect(200, "editor on rates*").Lacks("admin on all topics")
	console.Post(t, "/users/sso:ops/grant", url.Values{"role": {"admin"}, "topics": {"*"}, "clusters": {"*"}}).Expect(409)
	console.Post(t, "/users/sso:ops/reset", nil).Expect(409)

	thin := cookieOf(signIn(jwt.MapClaims{"sub": "3"}, member("3", "thin", "platform")).Expect(303))
	account(thin).Expect(200, "sso:thin")
	signIn(jwt.MapClaims{"sub": "4"}, member("3", "thin", "platform")).Expect(401)

	signIn(member("5", "guest", "unmapped"), nil).Expect(403, "None of your groups")
	console.Get(t, "/users").Expect(200).Lacks("sso:guest")
	signIn(member("2", "ops", "unmapped"), nil).Expect(403)
	account(namesake).Expect(401)

	for claim, value := range map[string]any{"aud": "other", "iss": "https://other.test", "nonce": "other", "exp": 1} {
		claims := member("1", "ops", "platform")
		claims[claim] = value
		signIn(claims, nil).Expect(401, "not accepted")
	}
	provider.vouch(member("1", "ops", "treasury"), nil)
	callback, cookie := provider.authorize(t, visitor)
	otherCallback, otherCookie := provider.authorize(t, visitor)
	visitor.Get(t, callback).Expect(401, "did not start in this browser")
	visitor.Get(t, callback, "Cookie", otherCookie).Expect(401, "did not start in this browser")
	// A code that was issued to another sign-in fails PKCE.
	otherCode, _, _ := strings.Cut(otherCallback, "&")
	visitor.Get(t, otherCode+callback[strings.Index(callback, "&"):], "Cookie", cookie).Expect(401, "not accepted")
	visitor.Get(t, callback, "Cookie", cookie).Expect(303)
	visitor.Get(t, callback, "Cookie", cookie).Expect(401)
	if denied := console.Get(t, "/api/v1/audit?actor=anonymous").Body; strings.Count(denied, "session.signin") != 5 {
		t.Errorf("of seven refused answers, five should be audited: %s", denied)
	}

	// A mapping that is removed ends for those who are signed in, too.
	console.Stop()
	narrower := harness.Start(t, []string{"OIDC_SECRET=x"}, "serve", "--brokers", kafka.Fake(t).Addr(), "--data-dir", console.DataDir,
		"--config", harness.File(t, "console.yaml", provider.settings(treasury)))
	narrower.As("").Get(t, harness.API+"/topics", "Cookie", thin).Expect(403)
	if log := console.Log(); strings.Contains(log, "client-secret-value") || strings.Contains(log, "code=") {
		t.Error("the log holds the client secret, or a link to a local admin whom nobody asked for")
	}
}
