package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

const (
	testPassword = "a long enough password"
	linkPattern  = `https?://\S+/signin/link\?code=\w+`
)

// accessCommand runs a command that must succeed, and returns its output.
func accessCommand(t *testing.T, args ...string) string {
	t.Helper()
	result := harness.Run(t, "", args...)
	if result.Code != 0 {
		t.Fatalf("%v: %s", args, result.Stderr)
	}
	return strings.TrimSpace(result.Stdout)
}

// cookieOf returns the last cookie that an answer sets, as a Cookie header.
func cookieOf(r harness.Response) string {
	cookies := r.Header.Values("Set-Cookie")
	cookie, _, _ := strings.Cut(cookies[len(cookies)-1], ";")
	return cookie
}

// choosePassword spends a link, and returns the answer that sets the session's cookie.
func choosePassword(t *testing.T, c harness.Client, link string, headers ...string) harness.Response {
	t.Helper()
	_, code, _ := strings.Cut(link, "code=")
	return c.As("").Post(t, "/signin/link", url.Values{"code": {code}, "password": {testPassword}}, headers...).Expect(303)
}

// issueToken makes a token from the members of a JSON object.
func issueToken(t *testing.T, c harness.Client, members string) (id, secret string) {
	t.Helper()
	var token struct{ ID, Token string }
	c.Post(t, "/api/v1/tokens", `{"name":"test",`+members+`}`).Expect(201).JSON(&token)
	return token.ID, token.Token
}

func TestSignInPages(t *testing.T) {
	console := harness.Serve(t, kafka.Fake(t), "--base-path", "/kafka")
	link := console.AwaitLog(t, linkPattern)[0]
	b := console.As("").Browser(t)
	b.Open(link)
	b.Open(link) // looking does not spend it
	b.Audit("choose-password")
	b.Fill("[name=password]", testPassword)
	b.Click("button", "Save and sign in")
	b.Click("a", "admin")
	b.Fill("[name=current]", "not the password")
	b.Fill("[name=password]", testPassword+"!")
	b.Click("button", "Change password")
	b.See("[role=alert]", "the current password is wrong")
	b.Audit("account")
	b.Fill("[name=current]", testPassword)
	b.Click("button", "Change password")
	b.See(".notice", "Your password is changed")
	b.Click("button", "Sign out")
	b.See(".notice", "You have signed out")

	b.Open(link)
	b.See("[role=alert]", "has been used")
	b.Open("/audit?action=session")
	b.Fill("[name=name]", "admin")
	b.Fill("[name=password]", testPassword)
	b.Click("button", "Sign in")
	b.See("[role=alert]", "The name or the password is wrong")
	b.Audit("sign-in")
	b.Fill("[name=password]", testPassword+"!")
	b.Click("button", "Sign in")
	b.See("tr", "session.signout")
	b.See("tr", "denied")
	b.Gone("tr", "user.password")

	console.Restart(t)
	b.Open("/account")
	b.See("h1", "Your account")
	if log := console.Log(); strings.Count(log, "code=") != 1 || strings.Contains(log, testPassword) {
		t.Error("the log should hold the first link, and no other secret")
	}
}

func TestSignInGuards(t *testing.T) {
	console := harness.Serve(t, kafka.Fake(t), "--trusted-proxies", "127.0.0.1")
	visitor := console.As("")
	visitor.Post(t, "/signin", url.Values{"name": {"admin"}, "password": {""}}).Expect(401)

	answer := choosePassword(t, visitor, console.AwaitLog(t, linkPattern)[0], "X-Forwarded-Proto", "https", "X-Forwarded-For", "192.0.2.7")
	if c, err := http.ParseSetCookie(answer.Header.Get("Set-Cookie")); err != nil || !c.Secure || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode {
		t.Errorf("behind a TLS proxy the cookie is %v, %v", c, err)
	}
	cookie := cookieOf(answer)
	console.Get(t, "/api/v1/audit?action=session.signin&outcome=ok").Expect(200, `"actor":"admin","address":"192.0.2.7"`)

	for next, want := range map[string]string{
		"/tokens?a=b": "/tokens?a=b", "//elsewhere.test": "/", `/\elsewhere.test`: "/", "/\t/elsewhere.test": "/", "https://elsewhere.test": "/",
	} {
		if to := visitor.Get(t, "/signin?next="+url.QueryEscape(next), "Cookie", cookie).Expect(303).Header.Get("Location"); to != want {
			t.Errorf("next=%q leads to %q", next, to)
		}
	}

	token := `{"name":"x","role":"admin"}`
	visitor.Post(t, "/api/v1/tokens", token, "Cookie", cookie, "Sec-Fetch-Site", "same-site").Expect(403, "another origin")
	visitor.Post(t, "/api/v1/tokens", token, "Cookie", cookie, "Origin", "https://elsewhere.test").Expect(403, "another origin")
	visitor.As("wrong").Post(t, "/api/v1/tokens", token, "Cookie", cookie).Expect(401)
	visitor.Post(t, "/api/v1/tokens", token, "Cookie", cookie, "Sec-Fetch-Site", "same-origin").Expect(201)
	visitor.Post(t, "/signout", nil, "Cookie", cookie).Expect(303)
	visitor.Get(t, "/api/v1/tokens", "Cookie", cookie).Expect(401)

	guess := url.Values{"name": {"admin"}, "password": {"wrong"}}
	for range 4 {
		visitor.Post(t, "/signin", guess).Expect(401)
	}
	visitor.Post(t, "/signin", guess).Expect(429, "try again in")
}

func TestDemoPrintsALinkAtEveryStart(t *testing.T) {
	console := harness.Start(t, nil, "demo")
	follow := func(link string) string {
		return cookieOf(console.As("").Get(t, strings.TrimPrefix(link, console.URL)).Expect(303))
	}
	follow(console.AwaitLog(t, linkPattern)[0])
	console.Restart(t)
	cookie := follow(console.AwaitLog(t, `(?s)code=.*\s(`+linkPattern+`)`)[1])
	console.As("").Get(t, "/users", "Cookie", cookie).Expect(200, "treasury")

	cookie = follow(accessCommand(t, "user", "link", "treasury", "--data-dir", console.DataDir))
	console.As("").Get(t, harness.API+"/topics", "Cookie", cookie).Expect(200, "fx-rates").Lacks("customers")
}
