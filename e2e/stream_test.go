package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

func trimLog(t *testing.T, b *kafka.Broker, topic string, before int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, before, -1)
	deleted, err := b.Admin(t).DeleteRecords(t.Context(), offsets)
	if err = errors.Join(err, deleted.Error()); err != nil {
		t.Fatal(err)
	}
}

func dropTopic(t *testing.T, b *kafka.Broker, topic string) {
	t.Helper()
	if _, err := b.Admin(t).DeleteTopic(t.Context(), topic); err != nil {
		t.Fatal(err)
	}
}

// streamCases runs cases at the same time against two replicas, each case on a topic of its own.
func streamCases(t *testing.T, cases map[string]func(t *testing.T, b *kafka.Broker, c, other *harness.Console, topic string)) {
	t.Parallel()
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c, other := harness.Serve(t, b), harness.Serve(t, b)
		for name, run := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				run(t, b, c, other, b.Topic(t, 1))
			})
		}
	})
}

func TestStateStream(t *testing.T) {
	streamCases(t, map[string]func(*testing.T, *kafka.Broker, *harness.Console, *harness.Console, string){
		"snapshot, changes and resume on another replica": func(t *testing.T, b *kafka.Broker, c, other *harness.Console, topic string) {
			b.Produce(t, topic, kafka.Put("a", "1"), kafka.Put("gone", "1"), kafka.Put("a", "2"), kafka.Tombstone("gone"), &kgo.Record{Value: []byte("0")})
			s := c.Stream(t, "topic="+topic)
			reset := s.Expect("reset")
			if ready := s.Expect("put a=2", "ready"); reset.ID == "" || ready.ID == "" {
				t.Errorf("reset has the id %q and ready %q", reset.ID, ready.ID)
			}
			b.Produce(t, topic, kafka.Put("b", "1"))
			s.Expect("put b=1")
			b.Produce(t, topic, kafka.Tombstone("a"), kafka.Put("c", "1"))

			resumed := other.Stream(t, "topic="+topic+"&lastEventId=junk", "Last-Event-ID", s.LastID)
			if first := resumed.Expect("delete a"); first.ID == "" {
				t.Error("the first event has no id")
			}
			resumed.Expect("put c=1", "ready")
			c.Stream(t, "topic="+topic+"&lastEventId="+resumed.LastID).Expect("ready")
			for _, query := range []string{"lastEventId=" + reset.ID, "lastEventId=junk", "lastEventId=" + s.LastID[:40], "q=1&lastEventId=" + s.LastID} {
				c.Stream(t, "topic="+topic+"&"+query).Expect("reset", "put b=1", "put c=1", "ready")
			}
		},
		"from a page of state": func(t *testing.T, b *kafka.Broker, c, other *harness.Console, topic string) {
			b.Produce(t, topic, kafka.Put("a", "1"), kafka.Put("b", "1"))
			var page struct{ StreamID string }
			c.Get(t, harness.API+"/topics/"+topic+"/state").Expect(200).JSON(&page)
			b.Produce(t, topic, kafka.Put("a", "2"), kafka.Put("b", "2"), kafka.Put("c", "2"), kafka.Put("ca", "2"))
			s := other.Stream(t, "topic="+topic+"&keyFrom=b&keyTo=c&lastEventId="+page.StreamID)
			s.Expect("put b=2", "put c=2", "ready")
			b.Produce(t, topic, kafka.Put("a", "3"), kafka.Put("bb", "3"))
			s.Expect("put bb=3")
		},
		"a key that stops matching": func(t *testing.T, b *kafka.Broker, c, other *harness.Console, topic string) {
			b.Produce(t, topic, kafka.Put("in", "5"), kafka.Put("stays", "5"), kafka.Put("out", "0"))
			query := "topic=" + topic + "&filter=" + url.QueryEscape("value > 1")
			s := c.Stream(t, query)
			s.Expect("reset", "put in=5", "put stays=5", "ready")
			b.Produce(t, topic, kafka.Put("out", "1"), kafka.Put("in", "1"))
			s.Expect("delete in")
			b.Produce(t, topic, kafka.Put("stays", "0"), kafka.Put("out", "9"))
			other.Stream(t, query, "Last-Event-ID", s.LastID).Expect("delete stays", "put out=9", "ready")
		},
		"two topics, and text that stays text": func(t *testing.T, b *kafka.Broker, c, _ *harness.Console, topic string) {
			b.CreateTopic(t, topic+"2", 1)
			s := c.Stream(t, "topic="+topic+"&topic="+topic+"2&maxValue=50")
			s.Expect("reset", "reset", "ready")
			b.Produce(t, topic+"2", kafka.Put("a\n\nevent: reset", "{\r\n\"n\": 73314510714175489\n}"))
			s.Expect("put a\n\nevent: reset={\"n\":73314510714175489}")
			b.Produce(t, topic, kafka.Put("large", strings.Repeat("x", 51)))
			if e := s.Expect("put large=null"); !strings.HasSuffix(e.Data, `"omittedBytes":51}`) {
				t.Error(e.Data)
			}
		},
		"retention": func(t *testing.T, b *kafka.Broker, c, other *harness.Console, topic string) {
			b.Produce(t, topic, kafka.Put("old", "1"), kafka.Put("new", "1"))
			s := c.Stream(t, "topic="+topic)
			before := s.Expect("reset", "put old=1", "put new=1", "ready").ID
			trimLog(t, b, topic, 1)
			s.Expect("delete old")
			other.Stream(t, "topic="+topic, "Last-Event-ID", before).Expect("reset", "put new=1", "ready")
			other.Stream(t, "topic="+topic, "Last-Event-ID", s.LastID).Expect("ready")
		},
		"deleted and recreated": func(t *testing.T, b *kafka.Broker, c, other *harness.Console, topic string) {
			b.Produce(t, topic, kafka.Put("old", "1"))
			s := c.Stream(t, "topic="+topic)
			before := s.Expect("reset", "put old=1", "ready").ID
			dropTopic(t, b, topic)
			s.Expect("reset", "ready")
			b.CreateTopic(t, topic, 1)
			s.Expect("reset", "ready")
			b.Produce(t, topic, kafka.Put("new", "1"))
			s.Expect("put new=1")
			other.Stream(t, "topic="+topic, "Last-Event-ID", before).Expect("reset", "put new=1", "ready")
		},
		"requests that cannot work": func(t *testing.T, _ *kafka.Broker, c, _ *harness.Console, topic string) {
			c.Get(t, harness.API+"/stream").Expect(400, "topic=")
			c.Get(t, harness.API+"/stream?topic="+topic+"-missing").Expect(404)
			c.Get(t, harness.API+"/stream?from=latest&topic="+topic+"-missing").Expect(404)
			c.Get(t, harness.API+"/stream?topic="+topic+"&filter=value.").Expect(400)
			c.Get(t, harness.API+"/stream?topic="+topic+"&from=yesterday").Expect(400, "earliest")
			c.As("").Get(t, harness.API+"/stream?topic="+topic).Expect(401)
		},
	})
}

func TestLogStream(t *testing.T) {
	streamCases(t, map[string]func(*testing.T, *kafka.Broker, *harness.Console, *harness.Console, string){
		"every record from each start": func(t *testing.T, b *kafka.Broker, c, other *harness.Console, topic string) {
			early := kafka.Put("a", "1")
			early.Timestamp = time.Now().Add(-time.Hour)
			b.Produce(t, topic, early, kafka.Put("a", "2"), &kgo.Record{Value: []byte("3")})
			earliest, latest := c.Stream(t, "from=earliest&topic="+topic), c.Stream(t, "from=latest&topic="+topic)
			earliest.Expect("put a=1", "put a=2", "put =3", "ready")
			since := time.Now().Add(-30 * time.Minute).UTC().Format(time.RFC3339)
			c.Stream(t, "from="+since+"&topic="+topic).Expect("put a=2", "put =3", "ready")
			c.Stream(t, "from=earliest&prefix=a&filter=value>1&topic="+topic).Expect("put a=2", "ready")
			before := latest.Expect("ready").ID
			b.Produce(t, topic, kafka.Tombstone("a"), kafka.Put("a", "4"))
			earliest.Expect("delete a", "put a=4")
			latest.Expect("delete a", "put a=4")
			other.Stream(t, "from=latest&topic="+topic, "Last-Event-ID", before).Expect("delete a", "put a=4", "ready")
			c.Get(t, "/metrics").Expect(200, "tidemark_streams_open").Lacks("tidemark_cache_keys")
		},
		"nothing is skipped in silence": func(t *testing.T, b *kafka.Broker, c, _ *harness.Console, topic string) {
			query := "from=latest&topic=" + topic
			s := c.Stream(t, query)
			before := s.Expect("ready").ID
			b.Produce(t, topic, kafka.Put("a", "1"), kafka.Put("b", "1"))
			s.Expect("put a=1", "put b=1")
			trimLog(t, b, topic, 1)
			c.Stream(t, query, "Last-Event-ID", before).Expect("gap 0:0-1", "put b=1", "ready")
			c.Stream(t, query, "Last-Event-ID", "junk").Expect("gap 0:0-2", "ready")
			dropTopic(t, b, topic)
			b.CreateTopic(t, topic, 1)
			b.Produce(t, topic, kafka.Put("new", "1"))
			s.Expect("gap 0:2-0", "put new=1")
		},
		"a client that stalls holds up nobody and loses nothing": func(t *testing.T, b *kafka.Broker, c, _ *harness.Console, topic string) {
			stalled, quick := c.Stream(t, "from=latest&topic="+topic), c.Stream(t, "from=latest&topic="+topic)
			stalled.Expect("ready")
			quick.Expect("ready")
			records := make([]*kgo.Record, 600) // more than the ring and the sockets hold
			for i := range records {
				records[i] = kafka.Put("k", fmt.Sprintf(`"%050000d"`, i))
			}
			b.Produce(t, topic, records...)
			for _, s := range []*harness.Stream{quick, stalled} {
				for i := range records {
					if e := s.Next(); e.Name != "put" || e.Fields.Offset != int64(i) {
						t.Fatalf("event %d is %.80s", i, e.Data)
					}
				}
			}
		},
	})
}

func TestStreamOfFiveHundredPartitions(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	c, topic, extra := harness.Serve(t, b), b.Topic(t, 500), b.Topic(t, 20)
	s := c.Stream(t, "topic="+topic)
	s.Expect("reset", "ready")
	b.ProduceTo(t, topic, 499, kafka.Put("k", "1"))
	c.Restart(t)
	c.Stream(t, "topic="+topic, "Last-Event-ID", s.LastID).Expect("put k=1", "ready")
	c.Get(t, harness.API+"/stream?topic="+topic+"&topic="+extra).Expect(400, "partitions")
}

func TestStreamsEndWithAReason(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	c, topic := harness.Serve(t, b, "--max-streams=2"), b.Topic(t, 1)
	b.Produce(t, topic, kafka.Put("mine/1", "1"), kafka.Put("theirs/1", "1"))
	var made struct{ ID, Token string }
	c.Post(t, "/api/v1/tokens", map[string]any{"name": "web", "role": "stream", "topics": []string{topic}, "keyPrefix": "mine/"}).Expect(201).JSON(&made)
	limited, admin := c.As("").Stream(t, "topic="+topic+"&token="+made.Token), c.Stream(t, "topic="+topic)
	limited.Expect("reset", "put mine/1=1", "ready")
	admin.Expect("reset", "put mine/1=1", "put theirs/1=1", "ready")
	c.Stream(t, "topic="+topic).Expect("end too-many-connections")

	browser := c.Browser(t)
	browser.Open(harness.Pages + "/streams")
	browser.See("td", "token:web")
	browser.Audit("streams")

	c.Do(t, http.MethodDelete, "/api/v1/tokens/"+made.ID, nil)
	limited.Expect("end token-revoked")
	tailed := harness.Run(t, "", "tail", "--until-ready", "--token", harness.AdminToken, c.URL+harness.API+"/stream?prefix=theirs&topic="+topic)
	if tailed.Code != 0 || !strings.Contains(tailed.Stdout, `"key":"theirs/1","value":1}`+"\n"+`{"event":"ready"}`) {
		t.Errorf("console tail: %+v", tailed)
	}
	c.Stop()
	admin.Expect("end shutdown")
}
