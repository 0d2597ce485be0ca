package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

var backlogStart = time.Now().Add(-time.Hour).UTC().Truncate(time.Second)

// backlog gives each of two partitions ten records, a minute apart, and commits offset 4 in both.
func backlog(t *testing.T, b *kafka.Broker, topic, group string) {
	b.CreateTopic(t, topic, 2)
	for p := range int32(2) {
		records := make([]*kgo.Record, 10)
		for i := range records {
			records[i] = kafka.Put(fmt.Sprint(p, "-", i), "{}")
			records[i].Timestamp = backlogStart.Add(time.Duration(i) * time.Minute)
		}
		b.ProduceTo(t, topic, p, records...)
	}
	commitAt(t, b, group, topic, 4, 4)
}

func commitAt(t *testing.T, b *kafka.Broker, group, topic string, at ...int64) {
	var offsets kadm.Offsets
	for p, offset := range at {
		offsets.AddOffset(topic, int32(p), offset, -1)
	}
	admin := b.Admin(t)
	kafka.Eventually(t, "a commit", func() bool { return admin.CommitAllOffsets(t.Context(), group, offsets) == nil })
}

func expectCommits(t *testing.T, b *kafka.Broker, group, topic string, want ...int64) {
	t.Helper()
	offsets, err := b.Admin(t).FetchOffsets(t.Context(), group)
	if got := []int64{offsets[topic][0].At, offsets[topic][1].At}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("committed %v, %v; want %v", got, err, want)
	}
}

func clientWithRole(t *testing.T, console *harness.Console, role string, topics ...string) harness.Client {
	var made struct{ Token string }
	console.Post(t, "/api/v1/tokens", map[string]any{"name": role, "role": role, "topics": topics}).Expect(201).JSON(&made)
	return console.As(made.Token)
}

func TestGroupReset(t *testing.T) {
	t.Parallel()
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		topic := b.Name(t)
		group := topic + "/50% <b>"
		backlog(t, b, topic, group)
		console, path := harness.Serve(t, b), harness.API+"/groups/"+url.PathEscape(group)
		preview := func(target string) harness.Response { return console.Post(t, path+"/reset/preview", target) }
		awaitAnswer(t, console.Client, harness.API+"/groups?topic="+topic, `"state":"Empty","lag":12`)
		console.Get(t, path).Expect(200, `"partition":1,"committed":4,"start":0,"end":10,"lag":6`)

		for target, says := range map[string]string{
			`{"to":"yesterday"}`: "must be earliest", `{"to":"time"}`: "give the time", `{"to":"offset"}`: "give the offset",
			`{"to":"latest","partitions":[0]}`: "choose the topic", `{"to":"latest","topic":"` + topic + `","partitions":[2]}`: "no partition 2",
		} {
			preview(target).Expect(400, says)
		}
		before := []int64{4, 4}
		for _, step := range []struct {
			target, says string
			after        []int64
		}{
			{`{"to":"latest"}`, `"skipped":12,"reread":0`, []int64{10, 10}},
			{`{"to":"earliest"}`, `"skipped":0,"reread":20`, []int64{0, 0}},
			{`{"to":"time","time":"` + backlogStart.Add(150*time.Second).Format(time.RFC3339) + `"}`, `"skipped":6`, []int64{3, 3}},
			{`{"to":"offset","offset":99,"topic":"` + topic + `","partitions":[1]}`, `"clamped":true`, []int64{3, 10}},
			{`{"to":"time","time":"2999-01-01T00:00:00Z"}`, `"skipped":7`, []int64{10, 10}},
		} {
			plan := preview(step.target).Expect(200, step.says)
			expectCommits(t, b, group, topic, before...)
			console.Post(t, path+"/reset", plan.Body).Expect(200)
			expectCommits(t, b, group, topic, step.after...)
			before = step.after
		}

		plan := preview(`{"to":"earliest"}`).Expect(200)
		commitAt(t, b, group, topic, 10, 7)
		console.Post(t, path+"/reset", plan.Body).Expect(409, "moved from 10 to 7")
		console.Post(t, path+"/reset", `{"moves":[{"topic":"`+topic+`","partition":0,"before":10,"after":11}]}`).Expect(409, "11 is not in it")
		console.Post(t, path+"/reset", `{"moves":[{"topic":"`+topic+`","partition":0,"before":10}]}`).Expect(400)
		console.Post(t, path+"/reset", `{"moves":[{"topic":"`+topic+`","partition":-1,"after":0}]}`).Expect(400)

		member := b.Client(t, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.ClientID("ledger"))
		member.PollRecords(t.Context(), 1)
		console.Get(t, path).Expect(200, `"state":"Stable"`, `"clientId":"ledger"`)
		console.Post(t, path+"/reset", preview(`{"to":"earliest"}`).Expect(200).Body).Expect(409, "stop its consumers")
		confirmed := path + "?confirm=" + url.QueryEscape(group)
		console.Do(t, "DELETE", confirmed, nil).Expect(409, "stop its consumers")
		member.Close()
		expectCommits(t, b, group, topic, 10, 7)

		console.Do(t, "DELETE", path, nil).Expect(409, "confirm")
		console.Do(t, "DELETE", confirmed, nil).Expect(204)
		console.Get(t, path).Expect(404)
		console.Get(t, "/api/v1/audit").Expect(200, "group.reset", "partition 1 from 3 to 10", "group.delete", "partition 1 at 7")
	})
}

func TestGroupsAndHealthShowOnlyTheCallersTopics(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	backlog(t, b, "orders", "books")
	backlog(t, b, "payroll", "books")
	commitAt(t, b, "salaries", "payroll", 0, 0)
	console := harness.Serve(t, b)
	viewer, admin := clientWithRole(t, console, "viewer", "ord*"), clientWithRole(t, console, "admin", "ord*")

	console.Get(t, harness.API+"/health").Expect(200, `"topics":2`, `"lag":44`)
	viewer.Get(t, harness.API+"/health").Expect(200, `"topics":1`, `"lag":12`)
	for _, path := range []string{
		harness.API + "/groups", harness.API + "/groups/books", "/metrics",
		harness.Pages + "/health", harness.Pages + "/groups", harness.Pages + "/groups/books",
	} {
		console.Get(t, path).Expect(200, "books")
		viewer.Get(t, path).Expect(200, "books").Lacks("payroll", "salaries")
	}
	whole, part := healthEvents(t, console.Client, harness.Pages+"/health/live"), healthEvents(t, viewer, harness.Pages+"/health/live")
	hidden := healthEvents(t, viewer, harness.Pages+"/groups/salaries/live")
	console.Get(t, harness.API+"/groups") // polls at once
	whole().Expect(200, "salaries")
	part().Expect(200, "books").Lacks("salaries")
	hidden().Expect(200, "gone").Lacks("payroll")

	viewer.Get(t, harness.API+"/groups/salaries").Expect(404)
	viewer.Get(t, harness.API+"/groups?topic=payroll").Expect(403)
	viewer.Post(t, harness.API+"/groups/books/reset/preview", `{"to":"latest"}`).Expect(403)
	admin.Do(t, "DELETE", harness.API+"/groups/books?confirm=books", nil).Expect(403).Lacks("payroll")
	admin.Post(t, harness.API+"/groups/books/reset", `{"moves":[{"topic":"payroll","partition":0,"before":4,"after":0}]}`).Expect(403)
	var plan json.RawMessage
	admin.Post(t, harness.API+"/groups/books/reset/preview", `{"to":"latest"}`).Expect(200).Lacks("payroll").JSON(&plan)
	admin.Post(t, harness.API+"/groups/books/reset", plan).Expect(200)
	expectCommits(t, b, "books", "orders", 10, 10)
	expectCommits(t, b, "books", "payroll", 4, 4)
}

func TestGroupPages(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	const group = "eu/<i>billing</i>"
	backlog(t, b, "orders", group)
	backlog(t, b, "refunds", "support")
	console := harness.Serve(t, b)
	page := console.Browser(t)

	page.Open(harness.Pages + "/groups")
	page.See("tbody", "support")
	page.Audit("groups")
	page.Open(harness.Pages + "/topics/orders/groups")
	page.Gone("tbody", "support")
	page.Click("tbody a", group)
	page.See(".stats", "12")
	page.Click("button", "Pause")
	b.ProduceTo(t, "orders", 0, kafka.Put("one", "more"))
	awaitAnswer(t, console.Client, harness.API+"/groups", `"lag":13`)
	page.See(".stats", "12")
	page.Click("button", "Resume")
	page.See(".stats", "13")
	page.Audit("group")
	page.Click("td a", "4")
	page.See(".log-table tbody tr:first-child td:nth-child(3)", "4")
	page.Open(harness.Pages + "/groups/" + url.PathEscape(group))

	page.Click("button", "Reset offsets")
	page.Click("label", "An offset")
	page.Fill("[name=offset]", "seven")
	page.Click("button", "Preview")
	page.See("[role=alert]", "whole number")
	page.Fill("[name=offset]", "7")
	page.Click("button", "Preview")
	page.See(".notice", "skip 6 records")
	page.Audit("group-reset")
	page.Click("button", "Reset 2 partitions")
	page.See(".notice", "The offsets are reset")
	expectCommits(t, b, group, "orders", 7, 7)

	page.Click("button", "Delete")
	page.Fill("[name=confirm]", group)
	page.Click("button", "Delete the group")
	page.See(".notice", "The group is deleted")
	page.Gone("tbody", "billing")
}
