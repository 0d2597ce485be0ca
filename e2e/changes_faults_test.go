package e2e

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// slowApply has a quota hold a console back after its first records, so that a fault comes in mid-apply.
type slowApply struct {
	*harness.Console
	t             *testing.T
	broker        *kafka.Broker
	client, file  string
	before, after map[string]string
}

func newSlowApply(t *testing.T, broker *kafka.Broker, properties string) *slowApply {
	s := &slowApply{t: t, broker: broker, client: broker.Name(t), before: map[string]string{"k0": "old", "k7999": "old"}, after: map[string]string{}}
	var file strings.Builder
	for i := range 8000 {
		key, value := fmt.Sprint("k", i), ""
		for range 30 {
			value += rand.Text()
		}
		s.after[key] = value
		fmt.Fprintf(&file, "%s,%s\n", key, value)
	}
	s.file = file.String()
	properties += "\nbootstrap.servers=" + broker.Addr() + "\nclient.id=" + s.client
	s.Console = harness.Start(t, nil, "serve", "--kafka-properties", harness.File(t, "client.properties", properties))
	return s
}

func (s *slowApply) throttle(on bool) {
	_, err := s.broker.Admin(s.t).AlterClientQuotas(s.t.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &s.client}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 20_000, Remove: !on}},
	}})
	if err != nil {
		s.t.Fatal(err)
	}
}

// begin returns once Kafka has the first records of a change to a new topic.
func (s *slowApply) begin(atomic bool) (topic string, change changeAnswer) {
	t := s.t
	s.throttle(true)
	topic = s.broker.Topic(t, 2, "cleanup.policy=compact")
	for key, value := range s.before {
		s.broker.Produce(t, topic, kafka.Put(key, value))
	}
	change = createdChange(s.Post(t, fmt.Sprintf("%s/topics/%s/changes?atomic=%t", harness.API, topic, atomic), s.file))
	s.Post(t, change.path("/apply"), nil).Expect(202)
	admin := s.broker.Admin(t)
	kafka.Eventually(t, "the first records", func() bool {
		ends, _ := admin.ListEndOffsets(t.Context(), topic)
		return ends[topic][0].Offset+ends[topic][1].Offset > int64(len(s.before))
	})
	return topic, change
}

// expectBroken checks that a part of the change can be read, or of an atomic one nothing.
func (s *slowApply) expectBroken(topic string, atomic bool) {
	if n := len(s.broker.Read(s.t, topic)) - len(s.before); n >= len(s.after) || (n == 0) != atomic {
		s.t.Fatalf("the fault left %d records of the change (atomic: %t)", n, atomic)
	}
}

func (s *slowApply) finish(topic string, change changeAnswer) {
	applyChange(s.t, s.Console, change, "")
	expectTopicState(s.t, s.broker, topic, s.after)
	if n := len(s.broker.Read(s.t, topic)); n != len(s.before)+len(s.after) {
		s.t.Fatalf("the log holds %d records, want each once", n)
	}
}

func (s *slowApply) undo(topic string, change changeAnswer) {
	applyChange(s.t, s.Console, createdChange(s.Post(s.t, change.path("/undo"), nil)), "")
	expectTopicState(s.t, s.broker, topic, s.before)
}

func TestChangeSurvivesKill(t *testing.T) {
	s := newSlowApply(t, kafka.Shared(t), "")
	for _, next := range []string{"finish", "undo", "atomic"} {
		topic, change := s.begin(next == "atomic")
		s.Kill()
		s.throttle(false)
		s.expectBroken(topic, next == "atomic")

		s.Restart(t)
		s.Get(t, change.path("")).Expect(200, `"status":"failed"`, "the console stopped")
		if next == "atomic" {
			s.Get(t, change.path("")).Expect(200, `"written":0`)
		}
		if next != "undo" {
			s.finish(topic, change)
		}
		s.undo(topic, change)
	}
	s.Get(t, "/api/v1/audit").Expect(200, `"outcome":"failed"`)
}

func TestChangeHeldByAQuotaCanBeStopped(t *testing.T) {
	s := newSlowApply(t, kafka.Shared(t), "")
	topic, change := s.begin(false)
	for range 10 { // none of these gets a connection that the broker has muted
		s.Get(t, harness.API+"/topics/"+topic+"/policy").Expect(200)
	}
	s.Post(t, change.path("/stop"), nil).Expect(202)
	awaitAnswer(t, s.Client, change.path(""), `"status":"failed"`, "it was stopped")
	s.throttle(false)
	s.expectBroken(topic, false)
	s.undo(topic, change)
}

func TestChangeSurvivesAKilledBroker(t *testing.T) {
	cluster := kafka.Start(t, kafka.Options{})
	s := newSlowApply(t, cluster.Broker, "delivery.timeout.ms=6000")
	admin := cluster.Admin(t)
	kafka.Eventually(t, "a transaction coordinator", func() bool { return admin.FindTxnCoordinators(t.Context(), "any").Ok() })
	atomic, third := s.begin(true)
	toFinish, first := s.begin(false)
	toUndo, second := s.begin(false)
	cluster.Nodes[0].Kill()
	for _, change := range []changeAnswer{first, second, third} {
		awaitAnswer(t, s.Client, change.path(""), `"status":"failed"`, "Kafka")
	}
	s.Stop()
	s.Restart(t)
	s.Get(t, first.path("")).Expect(200, `"status":"failed"`)
	s.Post(t, first.path("/apply"), nil).Expect(503, "Kafka")

	cluster.Nodes[0].Restart(t)
	s.throttle(false)
	for _, topic := range []string{toFinish, toUndo, atomic} {
		awaitAnswer(t, s.Client, harness.API+"/topics/"+topic+"/state?limit=1", `"count"`)
		s.expectBroken(topic, topic == atomic)
	}
	s.finish(toFinish, first)
	s.undo(toUndo, second)
	s.finish(atomic, third)
}
