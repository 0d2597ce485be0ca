package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// expectConfigs checks, with another client, all configs that a topic sets itself.
func expectConfigs(t *testing.T, b *kafka.Broker, topic string, want ...string) {
	t.Helper()
	resources, err := b.Admin(t).DescribeTopicConfigs(t.Context(), topic)
	if err != nil || resources[0].Err != nil {
		t.Fatal(err, resources)
	}
	got, wanted := map[string]bool{}, map[string]bool{}
	for _, config := range resources[0].Configs {
		if config.Source == kmsg.ConfigSourceDynamicTopicConfig {
			got[config.Key+"="+config.MaybeValue()] = true
		}
	}
	for _, config := range want {
		wanted[config] = true
	}
	if !maps.Equal(got, wanted) {
		t.Fatalf("%s sets %v, want %v", topic, got, want)
	}
}

func TestTopicLifeByAPI(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c, name := harness.Serve(t, b), b.Name(t)
		topics, topic := harness.API+"/topics", harness.API+"/topics/"+name
		create := map[string]any{"name": name, "partitions": 2, "replicationFactor": 1, "preset": "table", "configs": map[string]any{"segment.bytes": "8 MiB", "retention.ms": 1000}}
		c.Post(t, topics, create).Expect(201, `"partitions":2`)
		c.Post(t, topics, create).Expect(409, "already exists")
		configs := []string{"cleanup.policy=compact", "segment.bytes=8388608", "retention.ms=1000"}
		expectConfigs(t, b, name, configs...)
		c.Post(t, topics, `{"name":"a/b"}`).Expect(422, "letters, digits")
		c.Post(t, topics, `{"name":"__mine"}`).Expect(403, "internal")
		c.Post(t, topics, map[string]any{"name": name + "-x", "replicationFactor": 9}).Expect(422)
		c.Post(t, topics, map[string]any{"name": name + "-x", "partitions": 1 << 30}).Expect(422, "at most")

		c.Post(t, topic+"/partitions", `{"partitions":3}`).Expect(200, `"partitions":3`)
		c.Post(t, topic+"/partitions", `{"partitions":2}`).Expect(422)

		b.Produce(t, name, kafka.Put("a", "1"), kafka.Put("b", "2"), kafka.Put("c", "3"))
		c.Post(t, topic+"/empty", nil).Expect(409, "confirm")
		c.Do(t, "DELETE", topic+"?confirm=other", nil).Expect(409, "confirm")
		if held := b.Read(t, name); len(held) != 3 {
			t.Fatalf("%d records are left without a confirmation", len(held))
		}
		c.Post(t, topic+"/empty?confirm="+name, nil).Expect(204)
		if held := b.Read(t, name); len(held) != 0 {
			t.Errorf("%d records are left in the emptied topic", len(held))
		}
		expectConfigs(t, b, name, configs...)

		c.Do(t, "DELETE", topic+"?confirm="+name, nil).Expect(204)
		c.Get(t, topic+"/policy").Expect(404)
		c.Do(t, "PATCH", topic+"/policy", `{"segment.ms":"1h"}`).Expect(404)
		c.Get(t, "/api/v1/audit").Expect(200, "topic.create", "topic.partitions", "topic.empty", "topic.delete", `"refused"`)
	})
}

func TestPolicyByAPI(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c, name := harness.Serve(t, b), b.Topic(t, 1, "cleanup.policy=compact", "segment.ms=3600000", "max.message.bytes=2000000")
		old := kafka.Put("old", "1")
		old.Timestamp = time.Now().Add(-48 * time.Hour)
		b.Produce(t, name, old, kafka.Put("new", "2"))
		policy := harness.API + "/topics/" + name + "/policy"
		patch := func(query, body string) harness.Response { return c.Do(t, "PATCH", policy+query, body) }

		c.Get(t, policy).Expect(200, `"segment.ms":{"value":"3600000","default":false}`, `"retention.bytes":{"value":"-1","default":true}`)
		patch("", `{"retention.ms":"1d","segment.ms":null}`).Expect(200, `"retention.ms":{"value":"86400000","default":false}`)
		settled := []string{"cleanup.policy=compact", "retention.ms=86400000", "max.message.bytes=2000000"}
		expectConfigs(t, b, name, settled...)

		patch("", `{"cleanup.policy":"delete, compact"}`).Expect(409, "older than 1d", "up to 1 of 2")
		patch("?confirm=other", `{"cleanup.policy":"delete"}`).Expect(409, "stops being a table")
		patch("", `{"cleanup.policy":null}`).Expect(409, "stops being a table")
		patch("", `{"delete.retention.ms":0}`).Expect(409, "Tombstones")
		patch("", `{"segment.ms":"1h","retention.ms":"1,5d"}`).Expect(422, "retention.ms")
		patch("", `{"segment.ms":"1h","retension.ms":"1"}`).Expect(422, "retension.ms")
		patch("", `{"retension.ms":null}`).Expect(422, "retension.ms")
		patch("?dryRun=true", `{"segment.ms":"1h"}`).Expect(400, "dryRun")
		expectConfigs(t, b, name, settled...)

		patch("?confirm="+name, `{"cleanup.policy":"delete","retention.ms":"3d"}`).Expect(200)
		patch("", `{"retention.ms":"2d 12h"}`).Expect(409, "none is that old yet")
		patch("", `{"retention.bytes":"1 GiB"}`).Expect(409, "more than 1 GiB")
		patch("", `{"cleanup.policy":"compact"}`).Expect(409, "all but the latest")
		patch("", `{"retention.ms":null}`).Expect(200).Lacks("259200000")
		patch("", `{"retention.ms":"unlimited"}`).Expect(200)
		if b.Apache { // whose default is a week
			patch("", `{"retention.ms":null}`).Expect(409, "older than 7d")
		}
		c.Get(t, "/api/v1/audit").Expect(200, "policy.change", "segment.ms: 1h → the default")
	})
}

func TestPolicyNeedsTheRightOnEachTopic(t *testing.T) {
	b := kafka.Fake(t)
	b.CreateTopic(t, "team-a", 1)
	b.CreateTopic(t, "payroll", 1)
	c := harness.Serve(t, b)
	var made struct{ Token string }
	c.Post(t, "/api/v1/tokens", `{"name":"team","role":"admin","topics":["team-*"]}`).Expect(201).JSON(&made)
	team := c.As(made.Token)

	team.Post(t, harness.API+"/topics", `{"name":"other"}`).Expect(403)
	team.Post(t, harness.API+"/policies", "policies: [{topics: [team-a, payroll], configs: {segment.ms: 1h}}]").Expect(403, "payroll")
	expectConfigs(t, b, "team-a")
	team.Post(t, harness.API+"/policies", `policies: [{topics: "*", configs: {segment.ms: 1h}}]`).Expect(200, "team-a").Lacks("payroll")
	expectConfigs(t, b, "payroll")
}

func TestPolicyCommand(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		name := b.Name(t)
		b.CreateTopic(t, name+"-a", 1, "cleanup.policy=compact")
		b.CreateTopic(t, name+"-b", 1, "cleanup.policy=compact", "segment.ms=3600000")
		file := harness.File(t, "policies.yaml", fmt.Sprintf(`policies:
  - topics: ["%[1]s-*"]
    configs: {segment.bytes: 8 MiB, segment.ms: null}
  - topics: %[1]s-b
    preset: expiring-table
  - topics: [%[1]s-new]
    partitions: 2
    configs: {cleanup.policy: [delete, compact]}
`, name))
		expect := func(stdin string, code int, want string, args ...string) string {
			t.Helper()
			result := harness.Run(t, stdin, append([]string{"policy"}, args...)...)
			if result.Code != code || !strings.Contains(result.Stdout+result.Stderr, want) {
				t.Fatalf("policy %v: got %+v, want code %d and %q", args, result, code, want)
			}
			return result.Stdout
		}
		expect("", 0, "would change 3 of 3", "apply", file, "--brokers", b.Addr(), "--dry-run")
		expect("", 1, "confirm with: "+name+"-b", "apply", file, "--brokers", b.Addr())
		expect("", 1, "read-only", "apply", file, "--brokers", b.Addr(), "--confirm", name+"-b", "--read-only")
		expect("policies: [{topics: ["+name+"-a, "+name+"-typo], configs: {segment.ms: 1h}}]", 1, "there is no topic", "apply", "-", "--brokers", b.Addr())
		expectConfigs(t, b, name+"-a", "cleanup.policy=compact")

		c := harness.Serve(t, b)
		expect("", 0, "would change 3 of 3", "apply", file, "--server", c.URL, "--token", c.Token, "--dry-run")
		expect("", 0, "Changed 3 of 3", "apply", file, "--server", c.URL, "--token", c.Token, "--confirm", name+"-b")
		c.Get(t, "/api/v1/audit").Expect(200, name+"-a", name+"-b", name+"-new")
		expectConfigs(t, b, name+"-a", "cleanup.policy=compact", "segment.bytes=8388608")
		expectConfigs(t, b, name+"-b", "cleanup.policy=compact,delete", "retention.ms=2592000000", "segment.bytes=8388608")
		expectConfigs(t, b, name+"-new", "cleanup.policy=compact,delete")

		shown := expect("", 0, "retention.ms: 30d", "show", name+"-*", "--brokers", b.Addr())
		expect(shown, 0, "Changed 0 of 3", "apply", "-", "--brokers", b.Addr())
	})
}

func TestPolicyPages(t *testing.T) {
	broker := kafka.Shared(t)
	name := broker.Name(t)
	b := harness.Serve(t, broker).Browser(t)

	b.Open(harness.Pages + "/new-topic")
	b.Fill("[name=name]", name)
	b.Fill("[name=partitions]", "2")
	b.Audit("new-topic")
	b.Click("button", "Create topic")
	b.See(".notice", "The topic was created")
	expectConfigs(t, broker, name, "cleanup.policy=compact")
	broker.Produce(t, name, kafka.Put("a", "1"), kafka.Put("b", "2"))

	b.Click("a", "Policy")
	b.See(".notice", "the latest value of each key for ever")
	// What someone else sets while the form is open must survive.
	if _, err := broker.Admin(t).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "segment.ms", Value: new("3600000")}}, name); err != nil {
		t.Fatal(err)
	}
	b.Click("button", "Table with expiry")
	b.Fill("[name='set.retention.ms']", "soon")
	b.Click("button", "Review changes")
	b.See(".form-error", "not a duration")
	b.Fill("[name='set.retention.ms']", "14d")
	b.Audit("policy")
	b.Click("button", "Review changes")
	b.See("dialog[open]", "Records older than 14d will be deleted")
	b.Audit("policy-review")
	b.Fill("dialog[open] [name=confirm]", name)
	b.Click("dialog[open] button", "Apply to 1 topic")
	b.See(".notice", "The policy was changed")
	expectConfigs(t, broker, name, "cleanup.policy=compact,delete", "retention.ms=1209600000", "segment.ms=3600000")

	b.Click(".topic-actions button", "Add partitions")
	b.Fill("dialog[open] [name=partitions]", "3")
	b.Audit("add-partitions")
	b.Click("dialog[open] button", "Add partitions")
	b.See(".notice", "now has 3 partitions")

	b.Click(".topic-actions button", "Empty topic")
	b.See("dialog[open]", "up to 2 records")
	b.Fill("dialog[open] [name=confirm]", name)
	b.Click("dialog[open] button", "Empty topic")
	b.See(".notice", "was emptied")

	broker.CreateTopic(t, name+"-2", 1, "cleanup.policy=compact")
	b.Open(harness.Pages + "/policies")
	b.Fill("[name=topics]", name+"*")
	b.Click("label", "Keeps every record for 7 days")
	b.Audit("policies")
	b.Click("button", "Review changes")
	b.Fill("dialog[open] [name=confirm]", name+", "+name+"-2")
	b.Audit("policies-review")
	b.Click("dialog[open] button", "Apply to 2 topics")
	b.See(".notice", "applied to 2 topics")
	expectConfigs(t, broker, name+"-2", "cleanup.policy=delete", "retention.ms=604800000")

	b.Open(harness.Pages + "/topics/" + name + "/policy")
	b.Click(".topic-actions button", "Delete topic")
	b.Fill("dialog[open] [name=confirm]", name)
	b.Click("dialog[open] button", "Delete topic")
	b.See(".notice", "was deleted")
}
