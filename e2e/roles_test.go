package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/web"
)

// rank orders callers by what they may do.
type rank int

const (
	anybody rank = iota
	streamer
	viewer
	editor
	topicAdmin
	fullAdmin // admin on all clusters and topics
)

// weakestCaller says who should get through to each route, apart from what the
// router declares. The first match counts, so a new route meets a strict default.
var weakestCaller = []struct {
	route string
	rank  rank
}{
	{`(GET|HEAD) /(healthz|readyz|static/\*)`, anybody},
	{`\w+ /signin.*`, anybody},
	{`\w+ (/api/v1)?/(users|tokens).*`, fullAdmin},
	{`GET /api/v1/(openapi.yaml|clusters/{cluster}/stream)|POST /signout`, streamer},
	{`GET /c/{cluster}/(new-topic|policies|groups/{group}/reset)`, topicAdmin},
	{`\w+ /c/{cluster}/topics/{topic}/(import|edit|delete-keys|repair|restore)`, editor},
	{`GET .*`, viewer},
	{`POST .*/dead-letters/redrive`, viewer}, // each letter's own topic needs an editor
	{`POST /produce|POST .*/(records|restore|changes.*)`, editor},
	{`.*`, topicAdmin},
}

type consoleRoute struct{ method, pattern string }

func (r consoleRoute) String() string { return r.method + " " + r.pattern }

func (r consoleRoute) weakest() rank {
	for _, rule := range weakestCaller {
		if regexp.MustCompile("^(" + rule.route + ")$").MatchString(r.String()) {
			return rule.rank
		}
	}
	return fullAdmin
}

// path fills in the pattern; what is not named becomes something that does not exist.
func (r consoleRoute) path(namesAndValues ...string) string {
	return regexp.MustCompile(`\{\w+\}|\*`).ReplaceAllString(strings.NewReplacer(namesAndValues...).Replace(r.pattern), "none")
}

func consoleRoutes(t *testing.T) (all []consoleRoute) {
	router := web.Router(&handlers.App{Config: &config.Config{}}).(chi.Routes)
	err := chi.Walk(router, func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		all = append(all, consoleRoute{method, pattern})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestRolesOnEveryRoute(t *testing.T) {
	broker := kafka.Fake(t)
	topic := broker.Topic(t, 1, "cleanup.policy=compact")
	file := harness.File(t, "console.yaml", fmt.Sprintf(`clusters: [{name: prod, brokers: [%[1]q]}, {name: archive, brokers: [%[1]q], read-only: true}]`, broker.Addr()))
	console := harness.Start(t, nil, "serve", "--config", file)
	as := func(members string) harness.Client {
		_, secret := issueToken(t, console.Client, members)
		return console.As(secret)
	}
	scope := fmt.Sprintf(`,"clusters":["prod"],"topics":[%q]`, topic)
	ranked := []harness.Client{console.As(""), as(`"role":"stream"` + scope), as(`"role":"viewer"` + scope),
		as(`"role":"editor"` + scope), as(`"role":"admin"` + scope), console.Client}
	otherTopics, otherCluster := as(`"role":"admin","topics":["other*"]`), as(`"role":"admin","clusters":["test"]`)

	// An empty name must not pass for "any".
	for _, path := range []string{"/api/v1/clusters//topics", "/api/v1/clusters//stream?topic=" + topic, "/c/prod/topics//changes"} {
		otherTopics.Get(t, path).Expect(404, "there is nothing at")
	}
	for _, route := range consoleRoutes(t) {
		expect := func(who string, c harness.Client, cluster, topic string, refusal int) {
			response := c.Open(t, route.method, route.path("{cluster}", cluster, "{topic}", topic)+"?topic="+topic, nil)
			_ = response.Body.Close()
			got := response.StatusCode
			if refusal != 0 && got != refusal || refusal == 0 && (got == 401 || got == 403 || got == 500) {
				t.Errorf("%s, by %s: status %d, want refusal %d (0 is none)", route, who, got, refusal)
			}
		}
		weakest := route.weakest()
		if weakest == anybody {
			continue // each is tried by an anonymous visitor in the tests of signing in
		}
		expect("nobody", ranked[anybody], "prod", topic, 401)
		expect("an unknown token", console.As("tmk_UNKNOWN"), "prod", topic, 401)
		if strings.HasPrefix(route.pattern, "/account") || route.pattern == "/signout" {
			continue // for people, whatever their role
		}
		for rank := streamer; rank <= fullAdmin; rank++ {
			refusal := 0
			if rank < weakest {
				refusal = 403
			}
			expect(fmt.Sprint("rank ", rank), ranked[rank], "prod", topic, refusal)
		}
		inCluster := strings.Contains(route.pattern, "{cluster}")
		onTopic := strings.Contains(route.pattern, "{topic}") || strings.HasSuffix(route.pattern, "{cluster}/stream")
		if inCluster {
			expect("the admin of another cluster", otherCluster, "prod", topic, 403)
		}
		if onTopic {
			expect("the admin of other topics", otherTopics, "prod", topic, 403)
		}
		if changes := slices.Contains([]rank{editor, topicAdmin}, weakest); changes && inCluster {
			expect("the admin, on a read-only cluster", console.Client, "archive", topic, 403)
			if onTopic {
				expect("the admin, on an internal topic", console.Client, "prod", "__consumer_offsets", 403)
			}
		} else if inCluster {
			expect("the admin, on a read-only cluster", console.Client, "archive", topic, 0)
		}
	}
}
