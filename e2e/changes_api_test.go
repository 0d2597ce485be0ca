package e2e

import (
	"fmt"
	"maps"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

type changeAnswer struct {
	ID, Status, Error                  string
	Added, Changed, Deleted, Unchanged int
	Records, Written                   int
}

func (c changeAnswer) path(rest string) string { return harness.API + "/changes/" + c.ID + rest }

func createdChange(r harness.Response) (change changeAnswer) {
	r.Expect(201, `"status":"previewed"`).JSON(&change)
	return change
}

func applyChange(t *testing.T, c *harness.Console, change changeAnswer, query string) {
	t.Helper()
	c.Post(t, change.path("/apply"+query), nil).Expect(202)
	kafka.Eventually(t, "the end of the apply", func() bool {
		c.Get(t, change.path("")).Expect(200).JSON(&change)
		return change.Status != "applying"
	})
	if change.Status != "applied" {
		t.Fatalf("the change is %s: %s", change.Status, change.Error)
	}
}

func expectTopicState(t *testing.T, broker *kafka.Broker, topic string, want map[string]string) {
	t.Helper()
	if got := broker.State(t, topic); !maps.Equal(got, want) {
		t.Fatalf("the topic holds %d keys, want %d:\n got %.500s\nwant %.500s", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

func TestChangeRoutes(t *testing.T) {
	broker := kafka.Shared(t)
	topic := broker.Topic(t, 3, "cleanup.policy=compact")
	before := map[string]string{"EUR/USD": "{rate=1.1232}", "USD/JPY": `{"id":73314510714175489}`, "GBP/USD": "1"}
	for key, value := range before {
		broker.Produce(t, topic, kafka.Put(key, value))
	}
	c, files := harness.Serve(t, broker), harness.API+"/topics/"+topic+"/changes"

	c.Post(t, files, "a,1\nbroken\n").Expect(422, `"line":2`, "line 2")
	c.Post(t, files+"?format=xml", "a,1").Expect(400, "xml")
	c.Post(t, files+"?atomic=maybe", "a,1").Expect(400, "atomic")
	c.Post(t, harness.API+"/topics/"+topic+"-missing/changes", "a,1").Expect(404)
	c.Get(t, harness.API+"/changes/%00").Expect(404)

	// curl --data-binary sends this content type.
	change := createdChange(c.Post(t, files+"?mode=replace&name=rates.txt",
		"EUR/USD; {rate=11.232}\nUSD/JPY; {\"id\":73314510714175490}\nCHF/JPY; a=b&c\n", "Content-Type", "application/x-www-form-urlencoded"))
	if change.Added != 1 || change.Changed != 2 || change.Deleted != 1 || change.Unchanged != 0 {
		t.Fatalf("got %+v", change)
	}
	c.Get(t, change.path("/diff?limit=1")).Expect(200, `"key":"EUR/USD"`, `"move":"+900%"`, `"next":"1"`).Lacks("USD/JPY")
	c.Get(t, change.path("/diff?limit=1&after=1")).Expect(200, `"before":73314510714175489,"after":73314510714175490`)
	c.Get(t, change.path("/diff?show=deleted&raw=true")).Expect(200, `"value":"MQ=="`).Lacks("next")
	c.Post(t, change.path("/undo"), nil).Expect(409, "has not been applied")
	c.Post(t, change.path("/apply"), nil).Expect(409, "confirm="+topic)
	c.Post(t, change.path("/apply?onConflict=force"), nil).Expect(400, "skip or overwrite")
	expectTopicState(t, broker, topic, before)

	broker.Produce(t, topic, kafka.Put("EUR/USD", "{rate=1.2}"))
	before["EUR/USD"] = "{rate=1.2}"
	c.Post(t, change.path("/apply?confirm="+topic), nil).Expect(409, `"keys":["EUR/USD"]`)
	applyChange(t, c, change, "?onConflict=overwrite&confirm="+topic)
	applyChange(t, c, change, "")
	expectTopicState(t, broker, topic, map[string]string{"EUR/USD": "{rate=11.232}", "USD/JPY": `{"id":73314510714175490}`, "CHF/JPY": "a=b&c"})
	if n := len(broker.Read(t, topic)); n != 8 {
		t.Errorf("the log holds %d records, want 8", n)
	}

	applyChange(t, c, createdChange(c.Post(t, change.path("/undo"), nil)), "")
	expectTopicState(t, broker, topic, before)
	c.Get(t, harness.API+"/changes?topic="+topic+"&key=GBP/USD").Expect(200, change.ID, `"name":"rates.txt"`, `"author":"`, `"undoneBy"`)
	c.Get(t, harness.API+"/changes?key=other").Expect(200, `{"changes":[]}`)
	c.Get(t, "/api/v1/audit").Expect(200, "change.apply", "change.undo", "rates.txt").Lacks("11.232")
}
