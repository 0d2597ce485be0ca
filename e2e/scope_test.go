package e2e

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// answerOf returns an answer's status and either its whole text or, unread, its stream.
func answerOf(t *testing.T, c harness.Client, route consoleRoute, path string, body any) (status int, text string, stream *textStream) {
	t.Helper()
	response := c.Open(t, route.method, path, body)
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return response.StatusCode, "", new(newTextStream(t, response))
	}
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content), nil
}

// TestScopeOnTheDemo gives a caller one new topic in the demo, which has
// something of every kind on its other topics.
func TestScopeOnTheDemo(t *testing.T) {
	console := harness.Start(t, nil, "demo")
	console.AwaitLog(t, linkPattern)
	console.Post(t, harness.API+"/topics", `{"name":"own","partitions":1,"replicationFactor":1,"configs":{"cleanup.policy":"compact"}}`).Expect(201)
	console.Post(t, harness.API+"/forwarders/shipping-webhook/resume", nil).Expect(200)
	kafka.Eventually(t, "the lagging group", func() bool { return strings.Contains(console.Get(t, harness.API+"/groups").Body, "invoicing") })
	var changes struct{ Changes []struct{ ID string } }
	console.Get(t, harness.API+"/changes").JSON(&changes)
	id, secret := issueToken(t, console.Client, `"role":"admin","topics":["own*"]`)
	caller := console.As(secret)

	t.Run("no route shows or touches what belongs to other topics", func(t *testing.T) {
		others := regexp.MustCompile(`fx-rates|customers|feature-flags|bank-details|shipping-|shipments|invoicing|treasury|euro-ticker`)
		named := regexp.MustCompile(`changes/\{id\}|\{group\}|\{forwarder\}`)
		expectNoLeak := func(route consoleRoute, text string) {
			// An answer may repeat a name from its own address.
			for _, leak := range others.FindAllString(text, -1) {
				if !named.MatchString(route.pattern) || leak != "invoicing" && leak != "shipping-" {
					t.Errorf("%s shows %s", route, leak)
				}
			}
		}
		streams := map[consoleRoute]*textStream{}
		for _, route := range consoleRoutes(t) {
			foreign := named.MatchString(route.pattern)
			if !foreign && route.method != http.MethodGet {
				continue
			}
			path := route.path("{cluster}", "default", "{topic}", "own", "{id}", changes.Changes[0].ID, "{group}", "invoicing", "{forwarder}", "shipping-webhook")
			var body any
			if route.method != http.MethodGet { // well formed, so that only access stands in its way
				const plan = `{"moves":[{"topic":"orders","partition":0,"after":0}]}`
				path, body = path+"?confirm=invoicing&plan="+url.QueryEscape(plan), `{"to":"earliest"}`
				if strings.HasSuffix(route.pattern, "/reset") {
					body = plan
				}
			}
			status, text, stream := answerOf(t, caller, route, path, body)
			if expectNoLeak(route, text); stream != nil {
				streams[route] = stream
			} else if foreign && status != 403 && status != 404 {
				t.Errorf("%s: status %d", route, status)
			}
		}
		for route, stream := range streams {
			expectNoLeak(route, stream.through("data:"))
		}
		console.Get(t, harness.API+"/groups/invoicing").Expect(200)
		caller.Get(t, "/api/v1/audit").Expect(200, `"topic":"own"`).Lacks("token.create")

		for _, request := range []harness.Response{
			caller.Post(t, harness.API+"/topics", `{"name":"foreign","partitions":1,"replicationFactor":1}`),
			caller.Post(t, harness.Pages+"/new-topic", url.Values{"name": {"foreign"}, "partitions": {"1"}}),
			caller.Post(t, "/produce", `[{"topic":"own","key":"k","value":1},{"topic":"orders","value":1}]`),
			console.Post(t, "/produce", `[{"topic":"_schemas","value":1}]`),
			console.Post(t, harness.API+"/topics", `{"name":"__transaction_state","partitions":1,"replicationFactor":1}`),
			caller.Get(t, harness.API+"/stream?topic=own&topic=orders"),
		} {
			request.Expect(403)
		}
		caller.Get(t, harness.API+"/topics/own/state").Expect(200, `"records":[]`)
		caller.Post(t, harness.API+"/topics/orders/empty?confirm=orders", nil).Expect(403)
		console.Get(t, "/api/v1/audit?outcome=denied&topic=orders").Expect(200, `"actor":"token:test"`, "access.deny")

		console.Do(t, http.MethodDelete, "/api/v1/tokens/"+id, nil).Expect(204)
		if len(streams) == 0 {
			t.Error("no live page was open")
		}
		for _, stream := range streams {
			stream.endsWith("")
		}
	})

	t.Run("only the right to decrypt shows clear text", func(t *testing.T) {
		var state struct{ Records []struct{ Key string } }
		console.Get(t, harness.API+"/topics/bank-details/state").Expect(200, "XX00").JSON(&state)
		_, secret := issueToken(t, console.Client, `"role":"viewer","decrypt":true`)
		console.As(secret).Get(t, harness.API+"/topics/bank-details/state?q=XX00").Expect(200, "XX00")

		var change struct{ ID string }
		console.Post(t, harness.API+"/topics/bank-details/changes", state.Records[0].Key+`, {"account":"XX00 new"}`).Expect(201).JSON(&change)
		console.Get(t, harness.API+"/changes/"+change.ID+"/diff").Expect(200, "XX00")
		_, secret = issueToken(t, console.Client, `"role":"editor"`)
		editor := console.As(secret)
		for _, route := range consoleRoutes(t) {
			if route.method != http.MethodGet || !strings.Contains(route.pattern, "{topic}") && !strings.Contains(route.pattern, "changes") {
				continue
			}
			path := route.path("{cluster}", "default", "{topic}", "bank-details", "{id}", change.ID) + "?key=" + state.Records[0].Key
			if _, text, _ := answerOf(t, editor, route, path, nil); strings.Contains(text, "XX00") {
				t.Errorf("%s shows clear text", route)
			}
		}
		for _, search := range []string{"q=XX00", "filter=" + url.QueryEscape(`value.account.startsWith("XX00")`)} {
			editor.Get(t, harness.API+"/topics/bank-details/state?"+search).Lacks(`"offset"`)
			editor.Get(t, harness.API+"/topics/bank-details/records?"+search).Lacks(`"offset"`)
		}
		if text := openTextStream(t, editor, harness.API+"/stream?topic=bank-details").through("event: ready"); strings.Contains(text+console.Log(), "XX00") {
			t.Error("the stream or the log shows clear text")
		}
	})
}
