package e2e

import (
	"net/url"
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

func TestUsersTokensAndAuditPages(t *testing.T) {
	console := harness.Serve(t, kafka.Fake(t))
	b := console.Browser(t)
	b.Open("/users")
	b.Click("button", "Add a user")
	b.Fill("dialog [name=name]", "treasury")
	b.Click("dialog label", "editor")
	b.Fill("dialog [name=topics]", "rates/*")
	b.Audit("add-user")
	b.Click("dialog button", "Add user")
	b.See("[role=alert]", "is not a name or a pattern")
	b.Fill("dialog [name=topics]", "rates*, flags")
	b.Click("dialog button", "Add user")
	cookie := cookieOf(choosePassword(t, console.Client, b.Text("#secret pre")))
	b.See("tr", "editor on rates*, flags")
	b.Audit("users")
	treasury := func(path string) harness.Response { return console.As("").Get(t, path, "Cookie", cookie) }
	treasury("/users").Expect(403)

	b.Click("a", "treasury")
	b.Click("button", "Grant a role")
	b.Click("dialog label", "admin")
	b.Fill("dialog [name=topics]", "*")
	b.Click("dialog button", "Grant role")
	b.See("tr", "admin on all topics")
	b.Audit("user")
	var own struct{ Token string }
	console.As("").Post(t, "/api/v1/tokens", `{"name":"month-end","role":"viewer"}`, "Cookie", cookie).Expect(201).JSON(&own)
	b.Click("button", "Take away admin")
	b.Gone("tr", "admin on all topics")
	treasury("/users").Expect(403)
	treasury("/account").Expect(200)
	b.Click("button", "Reset password")
	b.Click("dialog button", "Reset password")
	b.See("#secret", "/signin/link?code=")
	treasury("/account").Expect(401)
	b.Click("button", "Remove")
	b.See("dialog li", "month-end")
	b.Click("dialog button", "Remove user")
	b.See(".notice", "treasury is removed")
	console.As(own.Token).Get(t, "/api/v1/audit").Expect(401)

	b.Click("a", "Tokens")
	b.See("h2", "No tokens yet")
	b.Click("button", "New token")
	b.Fill("dialog [name=name]", `<b>"ticker"</b>`)
	b.Fill("dialog [name=topics]", "rates")
	b.Fill("dialog [name=keyPrefix]", "EUR/")
	b.Audit("new-token")
	b.Click("dialog button", "Create token")
	secret := b.Text("#secret pre")
	b.See("tr", `<b>"ticker"</b>`)
	b.Audit("tokens")
	console.As(secret).Get(t, "/api/v1/audit").Expect(403)
	console.Get(t, "/tokens").Expect(200).Lacks(secret)
	console.Get(t, "/api/v1/tokens").Expect(200, `"keyPrefix":"EUR/"`).Lacks(secret)
	b.Click("button", "Revoke")
	b.Click("dialog button", "Revoke token")
	b.See(".notice", "The token is revoked")
	console.As(secret).Get(t, "/api/v1/audit").Expect(401)

	console.Post(t, harness.API+"/topics", `{"name":"rates","partitions":1,"replicationFactor":1}`).Expect(201)
	b.Click("a", "Audit log")
	b.See("tr", "topic.create")
	b.Audit("audit")
	b.Fill("[name=action]", "token")
	b.Click("button", "Filter")
	b.Gone("tr", "user.remove")
	b.See("tr", "token.revoke")
	b.Open("/audit?action=token&limit=1")
	b.Click("a", "Older")
	b.Gone("tr", "token.revoke")
	b.See("tr", "token.create")
}

func TestUserAndTokenCommands(t *testing.T) {
	console := harness.Serve(t, kafka.Fake(t))
	file := harness.File(t, "console.yaml", "data-dir: "+console.DataDir)
	run := func(line string) string { return accessCommand(t, append(strings.Fields(line), "--config", file)...) }

	link := run("user add ops --role viewer --topics rates*,flags")
	if !strings.HasPrefix(link, console.URL) {
		t.Errorf("%s does not lead to the console at %s", link, console.URL)
	}
	cookie := cookieOf(choosePassword(t, console.Client, link))
	run("user grant ops --role editor --clusters test --decrypt")
	run("user revoke ops --role viewer --topics rates*,flags")
	if list := run("user list"); !strings.HasSuffix(list, "  editor on all topics in test, may decrypt") {
		t.Errorf("the users are\n%s", list)
	}
	link = run("user reset ops")
	console.As("").Get(t, "/account", "Cookie", cookie).Expect(401)
	choosePassword(t, console.Client, link)
	signIn := url.Values{"name": {"ops"}, "password": {testPassword}}
	cookie = cookieOf(console.As("").Post(t, "/signin", signIn).Expect(303))
	run("user remove ops")
	console.As("").Get(t, "/account", "Cookie", cookie).Expect(401)
	if result := harness.Run(t, "", "user", "reset", "ops", "--config", file); result.Code == 0 || !strings.Contains(result.Stderr, "no user named") {
		t.Errorf("resetting nobody: %+v", result)
	}

	secret := run("token create ci --role viewer --expires-in 1d")
	console.As(secret).Get(t, harness.API+"/topics").Expect(200)
	_, row, _ := strings.Cut(run("token list"), "\n")
	run("token revoke " + strings.Fields(row)[0])
	console.As(secret).Get(t, harness.API+"/topics").Expect(401)
	console.Get(t, "/api/v1/audit?actor=system:command").Expect(200, "user.add", "user.reset", "token.revoke").Lacks(secret)
}
