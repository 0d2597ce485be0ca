package auth_test

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
)

func holding(grants ...auth.Grant) *auth.Principal {
	return &auth.Principal{Kind: auth.Person, Name: "ops", Grants: grants}
}

func TestRoles(t *testing.T) {
	actions := []auth.Action{auth.Stream, auth.Read, auth.Write, auth.Manage, auth.Decrypt, auth.Administer, 0}
	rates := []string{"rates*"}
	for _, c := range []struct {
		grant          auth.Grant
		cluster, topic string
		want           string // the initials of the actions allowed
	}{
		{auth.Grant{Role: auth.Streamer}, "prod", "rates", "s"},
		{auth.Grant{Role: auth.Viewer}, "prod", "rates", "sr"},
		{auth.Grant{Role: auth.Editor}, "prod", "rates", "srw"},
		{auth.Grant{Role: auth.Admin}, "prod", "rates", "srwmda"},
		{auth.Grant{Role: auth.Admin, Topics: []string{"*"}, Clusters: []string{"*"}}, "prod", "rates", "srwmda"},
		{auth.Grant{Role: "owner"}, "prod", "rates", ""},
		{auth.Grant{Role: auth.Viewer, Decrypt: true, Topics: rates}, "prod", "rates-eu", "srd"},
		{auth.Grant{Role: auth.Viewer, Decrypt: true, Topics: rates}, "prod", "flags", ""},
		{auth.Grant{Role: auth.Admin, Topics: rates}, "prod", "rates", "srwmd"},
		{auth.Grant{Role: auth.Admin, Topics: rates}, "prod", "Rates", ""},
		{auth.Grant{Role: auth.Admin, Topics: rates}, "prod", auth.Any, "srwmd"},
		{auth.Grant{Role: auth.Admin, Topics: rates}, "prod", auth.All, ""},
		{auth.Grant{Role: auth.Admin, Clusters: []string{"test"}}, "test", auth.All, "srwmd"},
		{auth.Grant{Role: auth.Admin, Clusters: []string{"test"}}, "prod", auth.Any, ""},
		{auth.Grant{Role: auth.Admin}, "prod", "__consumer_offsets", "srda"},
		{auth.Grant{Role: auth.Admin}, "prod", "_schemas", "srda"},
	} {
		var got string
		for i, action := range actions {
			can := holding(c.grant).Can(action, c.cluster, c.topic)
			if can {
				got += "srwmda?"[i : i+1]
			}
			if err := holding(c.grant).Check(action, c.cluster, c.topic); can != (err == nil) {
				t.Errorf("%s: Can is %v but Check is %v", c.grant, can, err)
			}
		}
		if got != c.want {
			t.Errorf("%s, on %q in %s: may %q, want %q", c.grant, c.topic, c.cluster, got, c.want)
		}
	}
}

func TestGrantsDoNotMix(t *testing.T) {
	p := holding(auth.Grant{Role: auth.Admin, Clusters: []string{"test"}}, auth.Grant{Role: auth.Viewer, Topics: []string{"rates"}})
	if p.Can(auth.Write, "prod", "rates") || p.Can(auth.Read, "prod", "flags") || !p.Can(auth.Read, "prod", "rates") {
		t.Error("the role of one grant reached the topics of another")
	}
	for entry, want := range map[audit.Entry]bool{
		{Cluster: "prod", Topic: "rates"}: true, {Cluster: "prod", Topic: "flags"}: false,
		{Cluster: "prod"}: false, {Cluster: "test"}: true, {}: false,
	} {
		if p.MaySee(entry) != want {
			t.Errorf("%+v: visible should be %v", entry, want)
		}
	}
}

func TestPatternsMatchWholeNames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab.*-]{1,5}`).Draw(t, "pattern")
		topic := rapid.StringMatching(`[ab.-]{1,6}`).Draw(t, "topic")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(topic)
		if holding(auth.Grant{Role: auth.Viewer, Topics: []string{pattern}}).Can(auth.Read, "prod", topic) != want {
			t.Fatalf("should be %v", want)
		}
	})
}

func TestBadSettingsAreRefused(t *testing.T) {
	const long = "0123456789abcdef0123456789abcdef"
	viewers := map[string][]auth.Grant{"all": {{Role: auth.Viewer}}}
	for want, config := range map[string]auth.Config{
		"32 characters":         {AdminToken: "short"},
		"is not an origin":      {CORSOrigins: auth.Origins{"app.example.com"}},
		`"https://*.a.test"`:    {CORSOrigins: auth.Origins{"https://*.a.test"}},
		"needs topics":          {Public: []auth.Public{{}}},
		"not a name or a":       {Public: []auth.Public{{Topics: []string{"^rates.+"}}}},
		"issuer and audience":   {JWT: &auth.JWTConfig{Issuer: "i", Secret: long}},
		"either secret or":      {JWT: &auth.JWTConfig{Issuer: "i", Audience: "a"}},
		"jwt: secret needs":     {JWT: &auth.JWTConfig{Issuer: "i", Audience: "a", Secret: "short"}},
		"jwks-url must be":      {JWT: &auth.JWTConfig{Issuer: "i", Audience: "a", JWKSURL: "http://keys.test"}},
		"oidc: issuer must":     {OIDC: &auth.OIDCConfig{Issuer: "http://id.test", ClientID: "c", Groups: viewers}},
		"client-id and groups":  {OIDC: &auth.OIDCConfig{Issuer: "https://id.test", ClientID: "c"}},
		`group ops: role "own"`: {OIDC: &auth.OIDCConfig{Issuer: "https://id.test", ClientID: "c", Groups: map[string][]auth.Grant{"ops": {{Role: "own"}}}}},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOrigins(t *testing.T) {
	origins := auth.Origins{"https://App.example.com/", auth.Loopback}
	for origin, want := range map[string]bool{
		"https://app.example.com": true, "http://localhost:5173": true, "http://127.0.0.1": true, "http://[::1]:80": true,
		"http://app.example.com": false, "https://app.example.com.test": false, "http://localhost.test": false,
		"http://127.0.0.1.test": false, "null": false, "": false,
	} {
		if origins.Allow(origin) != want {
			t.Errorf("%q: should be %v", origin, want)
		}
	}
}
