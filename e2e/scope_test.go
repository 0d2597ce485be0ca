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

// firstAnswer returns a whole answer or, of a stream, the text up to its first event with data.
func firstAnswer(t *testing.T, c harness.Client, route consoleRoute, path string) (status int, text string, rest *textStream) {
	t.Helper()
	response := c.Open(t, route.method, path, nil)
	if response.Header.Get("Content-Type") == "text/event-stream" {
		stream := newTextStream(t, response)
		return response.StatusCode, stream.through("data:"), &stream
	}
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body), nil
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
		others := regexp.MustCompile(`fx-rates|feature-flags|bank-details|shipping-|shipments|invoicing|treasury|euro-ticker`)
		named := regexp.MustCompile(`changes/\{id\}|\{group\}|\{forwarder\}`)
		var streams []*textStream
		for _, route := range consoleRoutes(t) {
			path := route.path("{cluster}", "default", "{topic}", "own", "{id}", changes.Changes[0].ID, "{group}", "invoicing", "{forwarder}", "shipping-webhook")
			if named.MatchString(route.pattern) {
				if status, _, _ := firstAnswer(t, caller, route, path+"?confirm=invoicing"); status != 403 && status != 404 && status != 400 {
					t.Errorf("%s: status %d", route, status)
				}
			} else if route.method == http.MethodGet {
				_, text, stream := firstAnswer(t, caller, route, path)
				if leak := others.FindString(text); leak != "" {
					t.Errorf("%s shows %s", route, leak)
				}
				if stream != nil {
					streams = append(streams, stream)
				}
			}
		}
		console.Get(t, harness.API+"/groups/invoicing").Expect(200)
		caller.Get(t, "/api/v1/audit").Expect(200, `"topic":"own"`).Lacks("token.create")

		for _, request := range []harness.Response{
			caller.Post(t, harness.API+"/topics", `{"name":"foreign","partitions":1,"replicationFactor":1}`),
			caller.Post(t, harness.Pages+"/new-topic", url.Values{"name": {"foreign"}, "partitions": {"1"}}),
			caller.Post(t, harness.API+"/groups/invoicing/reset/preview", `{"to":"earliest","topic":"orders"}`),
			caller.Post(t, "/produce", `[{"topic":"own","value":1},{"topic":"orders","value":1}]`),
			console.Post(t, "/produce", `[{"topic":"_schemas","value":1}]`),
			console.Post(t, harness.API+"/topics", `{"name":"__transaction_state","partitions":1,"replicationFactor":1}`),
			caller.Get(t, harness.API+"/stream?topic=own&topic=orders"),
		} {
			request.Expect(403)
		}
		caller.Get(t, harness.API+"/topics/own/records").Expect(200, `"records":[]`)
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
			if _, text, _ := firstAnswer(t, editor, route, path); strings.Contains(text, "XX00") {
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
