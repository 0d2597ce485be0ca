package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

func TestTopicList(t *testing.T) {
	var names []string
	for n := range 5000 {
		names = append(names, fmt.Sprintf("events.%04d", n))
	}
	broker := kafka.Fake(t, kfake.SeedTopics(1, append(names, "_schemas")...))
	broker.CreateTopic(t, "fx-rates", 3, "cleanup.policy=compact")
	broker.Produce(t, "fx-rates", kafka.Put("EUR/USD", `{"rate":1.1232}`))
	console := harness.Serve(t, broker)

	var list struct{ Topics []struct{ Name string } }
	console.Get(t, harness.API+"/topics?sort=-partitions").Expect(200, `"name":"fx-rates","internal":false,"partitions":3`).JSON(&list)
	if len(list.Topics) != 5002 || list.Topics[0].Name != "fx-rates" || list.Topics[1].Name != "_schemas" {
		t.Errorf("got %d topics, starting with %v", len(list.Topics), list.Topics[:2])
	}
	console.Get(t, harness.API+"/topics?q=nothing").Expect(200, `{"topics":[]}`)
	console.Get(t, harness.API+"/topics?sort=colour").Expect(400, "sort must be")
	_, viewer := issueToken(t, console.Client, `"role":"viewer","topics":["fx-*"]`)
	console.As(viewer).Get(t, harness.API+"/topics").Expect(200, "fx-rates").Lacks("events")
	console.As(viewer).Get(t, harness.Pages+"/topics").Expect(200, "fx-rates").Lacks("events", "New topic")

	b := console.Browser(t)
	b.Open("/")
	b.See("main", "5,001 topics, page 1 of 51")
	b.Click("a", "Next")
	b.See("tbody tr:first-child", "events.0100")
	b.Click("th a", "Size")
	b.See("tbody tr:first-child", "fx-rates")
	b.Press("/")
	b.Fill("[name=q]:focus", "EVENTS 499")
	b.See("main", "15 topics")
	if address := b.Eval("location.search"); !strings.Contains(address, "499") || !strings.Contains(address, "sort=-size") {
		t.Errorf("the address %s does not hold the view", address)
	}
	b.Audit("topics")
	b.Fill("[name=q]", "schemas")
	b.See("main", "No topic matches")
	b.Click("label", "Internal topics")
	b.See("tbody", "_schemas")
}
