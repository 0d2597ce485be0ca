package e2e

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
)

const billingAPI = harness.API + "/forwarders/billing"

// billingFile configures the forwarder "billing" for the topic "orders".
func billingFile(t *testing.T, target *webhook, more string) string {
	return "--config=" + harness.File(t, "tidemark.yaml", fmt.Sprintf(`
forwarders:
  - { name: billing, from: earliest, target: "%s", routes: [{ topics: orders, path: "/in?key=hunter2" }], %s }`, target.URL, more))
}

func TestForwarderPagesPauseAndRedrive(t *testing.T) {
	t.Parallel()
	b, target := kafka.Fake(t), startWebhook(t)
	b.CreateTopic(t, "orders", 1)
	b.Produce(t, "orders", kafka.Put("<i>a</i>", `"bad a"`), kafka.Put("b", `"bad b"`), kafka.Put("c", `"bad c"`), kafka.Put("d", `"bad d"`), kafka.Put("e", "1"))
	c := harness.Serve(t, b, billingFile(t, target, "dead-letter-topic: dead"))
	target.expect(t, "/in 1")
	awaitAnswer(t, c.Client, billingAPI, `"deadLettered":4`, `"topics":["orders"]`)

	page := c.Browser(t)
	page.Open(harness.Pages + "/forwarders")
	page.See(".forwarder", "status 422: <b>refused</b>")
	page.Click("button", "Pause delivery")
	page.See(".forwarder .notice", "Paused by")
	page.Audit("forwarders")
	target.mend()
	b.Produce(t, "orders", kafka.Put("f", "2"))
	c.Restart(t)
	awaitAnswer(t, c.Client, billingAPI, `"state":"paused"`, `"partitions":1`, `"lag":1`, `"delivered":0`)
	page.Open(harness.Pages + "/forwarders")
	page.Click("button", "Resume delivery")
	target.expect(t, "/in 2")
	page.See(".forwarder .badge", "running")

	page.Click("a", "Dead letters")
	page.See(".letter", "<i>a</i>")
	page.See(".letter .reason", "<b>refused</b>")
	page.Audit("dead-letters")
	page.Click("button", "Redrive selected")
	page.See(".form-error", "select some letters")
	apply := func(want ...string) {
		t.Helper()
		page.Click("button", "Apply")
		target.expect(t, want...)
		page.See("main", "1 record written")
		page.Open(harness.Pages + "/topics/dead/dead-letters")
	}
	page.Click(`[aria-label="Redrive <i>a</i>"]`, "")
	apply(`/in "bad a"`)
	page.Click(`[aria-label="Select b"]`, "")
	page.Click("button", "Redrive selected")
	apply(`/in "bad b"`)
	page.Fill("[name=q]", "bad c")
	page.Click("button", "Filter")
	page.Click("button", "Redrive all 1")
	apply(`/in "bad c"`)
	page.See("main", "1 of 1 letter")
	page.Click("a", "Redriven")
	page.See("main", "3 of 3 letters")

	c.Get(t, "/api/v1/audit").Expect(200, "forwarder.pause", "forwarder.resume", "change.apply", "1 appended")
	c.Get(t, billingAPI).Expect(200, target.URL).Lacks("hunter2")
	c.Get(t, "/metrics").Expect(200, `tidemark_forwarder_paused{cluster="default",forwarder="billing"} 0`)

	clientWithRole(t, c, "viewer", "orders").Post(t, billingAPI+"/pause", nil).Expect(403)
	outsider := clientWithRole(t, c, "admin", "dead")
	outsider.Get(t, harness.API+"/forwarders").Expect(200, `"forwarders":[]`)
	outsider.Post(t, billingAPI+"/pause", nil).Expect(404)
	outsider.Get(t, "/metrics").Expect(200).Lacks("tidemark_forwarder")
	outsider.Post(t, harness.API+"/topics/dead/dead-letters/redrive?all=true", nil).Expect(403)
}

func TestForwarderReplicasShareFiguresAndPauses(t *testing.T) {
	t.Parallel()
	b, target := kafka.Fake(t), startWebhook(t)
	b.CreateTopic(t, "orders", 1)
	flags := []string{billingFile(t, target, "retry: { max-delay: 200ms }"), "--database=" + storetest.PostgresURL(t)}
	replicas := []*harness.Console{harness.Serve(t, b, flags...), harness.Serve(t, b, flags...)}
	b.Produce(t, "orders", kafka.Put("a", "bad"), kafka.Put("b", "1"))
	for _, c := range replicas {
		awaitAnswer(t, c.Client, billingAPI, `"state":"stalled"`, `"replicas":2`, `"delivered":1`, `"held":1`, "refused")
	}
	replicas[0].Post(t, billingAPI+"/pause", nil).Expect(200, `"state":"paused"`)
	awaitAnswer(t, replicas[1].Client, "/metrics", `tidemark_forwarder_paused{cluster="default",forwarder="billing"} 1`)
	target.mend()
	replicas[1].Post(t, billingAPI+"/resume", nil).Expect(200)
	target.expect(t, "/in 1", "/in bad")
}

func TestRedriveGoesToEachOriginAndSetsNoStateBack(t *testing.T) {
	t.Parallel()
	b := kafka.Shared(t)
	dead, log, table := b.Topic(t, 2), b.Topic(t, 1), b.Topic(t, 1, "cleanup.policy=compact")
	letter := func(origin string, r *kgo.Record) *kgo.Record {
		for _, h := range [][2]string{{"trace", "t1"}, {"original-topic", origin}, {"x-group-id", "g"}, {"x-unexpected-exception-message", "boom"}, {"retryCounter", "3"}} {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: h[0], Value: []byte(h[1])})
		}
		return r
	}
	b.Produce(t, table, kafka.Put("current", "1"), kafka.Put("stale", "1"), kafka.Put("stale", "2"))
	b.Produce(t, dead, letter(log, kafka.Put("k", "\xff1")), letter(log, kafka.Tombstone("k")), kafka.Put("stray", "x"),
		letter(table, kafka.Put("current", "1")), letter(table, kafka.Put("stale", "1")), letter(table, kafka.Put("deleted", "1")))
	c := harness.Serve(t, b)
	letters := harness.API + "/topics/" + dead + "/dead-letters"

	seen := map[string]bool{}
	for after, more := "", true; more; more = after != "" {
		var page struct {
			Letters []struct{ ID string }
			Next    string
		}
		c.Get(t, letters+"?limit=1&after="+after).Expect(200, `"count":6`).JSON(&page)
		seen[page.Letters[0].ID], after = true, page.Next
	}
	if len(seen) != 6 {
		t.Errorf("paging gave %v", seen)
	}
	c.Get(t, letters+"?status=-1&originalTopic="+log).Expect(200, `"count":2`, `"reason":"boom"`, `"deleted":true`)
	c.Get(t, letters+"?filter="+url.QueryEscape("key ==")).Expect(400)
	c.Get(t, harness.API+"/topics/"+dead+"-missing/dead-letters").Expect(404)
	c.Post(t, letters+"/redrive", nil).Expect(400)
	c.Post(t, letters+"/redrive?all=true&q=stale", nil).Expect(422, "old value")

	page := c.Browser(t)
	page.Open(harness.Pages + "/forwarders")
	page.See("main", "No forwarders")
	page.Audit("forwarders-empty")
	page.Fill("[name=topic]", dead)
	page.Click("button", "Open")
	page.Click("button", "Redrive all 6")
	page.See("dialog", "Left out: 2 letters")
	page.Audit("redrive")

	var redrive struct{ Changes []struct{ ID string } }
	c.Post(t, letters+"/redrive?all=true", nil).Expect(201, `"superseded":2`, `"noOrigin":1`).JSON(&redrive)
	c.Get(t, letters).Expect(200, `"count":6`)
	for _, change := range redrive.Changes {
		c.Post(t, harness.API+"/changes/"+change.ID+"/apply", nil).Expect(202)
		awaitAnswer(t, c.Client, harness.API+"/changes/"+change.ID, `"status":"applied"`)
	}
	c.Get(t, letters).Expect(200, `"count":3`)
	var got []string
	for _, r := range append(b.Read(t, log), b.Read(t, table)[3:]...) {
		got = append(got, fmt.Sprintf("%s=%q %t %s", r.Key, r.Value, r.Value == nil, r.Headers))
	}
	if want := `[k="\xff1" false [{trace t1}] k="" true [{trace t1}] current="1" false [{trace t1}]]`; fmt.Sprint(got) != want {
		t.Errorf("redriven:\n got %v\nwant %v", got, want)
	}
}
