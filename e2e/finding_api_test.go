package e2e

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

var dawn = time.Now().Add(-2 * time.Hour).Truncate(time.Minute).UTC()

// minute is a time, so many minutes into the past that these tests write.
func minute(n int) string { return dawn.Add(time.Duration(n) * time.Minute).Format(time.RFC3339) }

func writtenAt(n int, r *kgo.Record) *kgo.Record {
	r.Timestamp = dawn.Add(time.Duration(n) * time.Minute)
	return r
}

// expectLog checks an answer's records, each written as its key and value, and returns its next.
func expectLog(t *testing.T, r harness.Response, want string) string {
	t.Helper()
	var page struct {
		Records []struct{ Key, Value any }
		Next    string
	}
	r.Expect(200).JSON(&page)
	if got := strings.Trim(fmt.Sprint(page.Records), "[]"); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	return page.Next
}

func TestRecordsRoute(t *testing.T) {
	t.Parallel()
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		topic, other := b.Topic(t, 2), b.Topic(t, 2)
		b.ProduceTo(t, topic, 0, writtenAt(1, kafka.Put("a", "1")), writtenAt(3, kafka.Put("c", "3")), writtenAt(5, kafka.Tombstone("a")))
		b.ProduceTo(t, topic, 1, writtenAt(2, kafka.Put("b", "2")), writtenAt(4, &kgo.Record{Value: []byte("Loose")}))
		c, records := harness.Serve(t, b), harness.API+"/topics/"+topic+"/records?"
		for query, want := range map[string]string{
			"":                                  "{a <nil>} {<nil> Loose} {c 3} {b 2} {a 1}",
			"from=earliest":                     "{a 1} {b 2} {c 3} {<nil> Loose} {a <nil>}",
			"from=" + minute(3):                 "{c 3} {<nil> Loose} {a <nil>}",
			"until=" + minute(2):                "{b 2} {a 1}",
			"partition=1":                       "{<nil> Loose} {b 2}",
			"partition=0&offset=1":              "{c 3} {a <nil>}",
			"partition=0&offset=1&from=latest":  "{c 3} {a 1}",
			"partition=0&offset=99":             "",
			"q=lOOSE":                           "{<nil> Loose}",
			"filter=deleted":                    "{a <nil>}",
			"filter=value>1&since=" + minute(3): "{c 3}",
			"raw=true&partition=1&offset=1":     "{<nil> TG9vc2U=}",
		} {
			if next := expectLog(t, c.Get(t, records+query), want); next != "" {
				t.Errorf("%s has a next page", query)
			}
		}

		next := expectLog(t, c.Get(t, records+"limit=2"), "{a <nil>} {<nil> Loose}")
		b.ProduceTo(t, topic, 1, kafka.Put("late", "6"))
		expectLog(t, c.Get(t, records+"after="+next), "{c 3} {b 2} {a 1}")
		trimLog(t, b, topic, 2)
		expectLog(t, c.Get(t, records+"after="+next), "{b 2}")

		for query, why := range map[string]string{
			"partition=2": "no partition 2", "offset=1": "needs a partition", "offset=-1": "whole number", "from=noon": "latest or earliest",
			"after=nonsense": "earlier answer", "from=earliest&after=" + next: "same order", "filter=value%3D1": "column 6",
			"since=2026-01-31T09:30": "must be a time",
		} {
			c.Get(t, records+query).Expect(400, why)
		}
		c.Get(t, harness.API+"/topics/"+other+"/records?after="+next).Expect(409, "another topic")
		c.Get(t, harness.API+"/topics/"+topic+"-not/records").Expect(404)

		download := harness.Pages + "/topics/" + topic + "/record/download?partition=1&offset=1"
		if file := c.Get(t, download).Expect(200); file.Body != "Loose" || !strings.Contains(file.Header.Get("Content-Disposition"), "-1-1.bin") {
			t.Errorf("downloaded %q as %s", file.Body, file.Header.Get("Content-Disposition"))
		}
		c.Get(t, download+"&part=record").Expect(200, `"key":null`, `"value":"Loose"`)
		c.Get(t, harness.Pages+"/topics/"+topic+"/record?partition=0&offset=0").Expect(404, "retention")
	})
}

func TestHistoryOfATopicTooLargeForTheCache(t *testing.T) {
	t.Parallel()
	b := kafka.Shared(t)
	topic := b.Topic(t, 3, "cleanup.policy=compact")
	first := writtenAt(1, kafka.Put("k", "1"))
	first.Headers = []kgo.RecordHeader{{Key: "by", Value: []byte("ops")}}
	b.ProduceTo(t, topic, 2, first, writtenAt(2, kafka.Tombstone("k")), writtenAt(3, kafka.Put("k", "2")), kafka.Put("", "empty"))
	for i := range 4 {
		b.Produce(t, topic, kafka.Put(fmt.Sprint("ballast", i), strings.Repeat("x", 500_000)))
	}
	c, api := harness.Serve(t, b, "--cache-memory=1MiB"), harness.API+"/topics/"+topic
	c.Get(t, api+"/state").Expect(413)
	next := expectLog(t, c.Get(t, api+"/history?key=k&limit=2").Expect(200, `"exact":true`), "{k 2} {k <nil>}")
	expectLog(t, c.Get(t, api+"/history?key=k&after="+next), "{k 1}")
	expectLog(t, c.Get(t, api+"/history?key="), "{ empty}")
	c.Get(t, api+"/history").Expect(400, "name the key")

	change := createdChange(c.Post(t, api+"/restore?partition=2&offset=0", nil))
	applyChange(t, c, change, "")
	c.Get(t, api+"/history?key=k&limit=1").Expect(200, `"writtenBy":["`+change.ID+`"]`, `"partition":2`, `"value":1`, `"key":"by"`)
	c.Post(t, api+"/restore?at="+minute(1), nil).Expect(422, "too large")
}

func TestDiffAndRestore(t *testing.T) {
	t.Parallel()
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		topic := b.Topic(t, 3, "cleanup.policy=compact")
		b.Produce(t, topic,
			writtenAt(1, kafka.Put("changed", `{"id":73314510714175489,"n":1}`)), writtenAt(1, kafka.Put("deleted", "1")), writtenAt(1, kafka.Put("same", "1")),
			writtenAt(3, kafka.Put("changed", `{"id":73314510714175490,"n":1}`)), writtenAt(3, kafka.Put("same", "1")),
			writtenAt(5, kafka.Put("added", "1")), writtenAt(5, kafka.Tombstone("deleted")))
		c, api := harness.Serve(t, b), harness.API+"/topics/"+topic
		diff := api + "/diff?from=" + minute(1)
		c.Get(t, diff).Expect(200, `"added":1,"changed":1,"deleted":1`, `"exact":true`, `"next":null`,
			`"path":"id","kind":"changed","before":73314510714175489,"after":73314510714175490`).Lacks("same")
		c.Get(t, diff+"&to="+minute(3)).Expect(200, `"added":0,"changed":1,"deleted":0`)
		c.Get(t, diff+"&show=deleted").Expect(200, `"added":1`, `"key":"deleted"`).Lacks(`"key":"added"`)
		c.Get(t, diff+"&filter="+url.QueryEscape("value.id == 73314510714175489")).Expect(200, `"added":0,"changed":1,"deleted":0`)
		var page struct{ Next string }
		c.Get(t, diff+"&limit=2").Expect(200).Lacks(`"key":"deleted"`).JSON(&page)
		c.Get(t, diff+"&after="+page.Next).Expect(200, `"key":"deleted"`).Lacks(`"key":"changed"`)
		c.Get(t, api+"/diff").Expect(400, "from")
		c.Get(t, diff+"&to="+minute(0)).Expect(400, "later")
		for _, query := range []string{"", "at=2999-01-01T00:00:00Z", "offset=1", "key=same&at=" + minute(1), "partition=0&offset=0&at=" + minute(1)} {
			c.Post(t, api+"/restore?"+query, nil).Expect(400)
		}

		now := b.State(t, topic)
		change := createdChange(c.Post(t, api+"/restore?at="+minute(2), nil).Expect(201, `"added":1,"changed":1,"deleted":1,"unchanged":1`).Lacks("inexact"))
		c.Post(t, change.path("/apply"), nil).Expect(409, "confirm")
		expectTopicState(t, b, topic, now)
		applyChange(t, c, change, "?confirm="+topic)
		expectTopicState(t, b, topic, map[string]string{"changed": `{"id":73314510714175489,"n":1}`, "deleted": "1", "same": "1"})
		c.Get(t, diff).Expect(200, `"diff":[]`)
		applyChange(t, c, createdChange(c.Post(t, change.path("/undo"), nil)), "?confirm="+topic)
		expectTopicState(t, b, topic, now)
	})
}

func TestRestoreKeepsKeysWhoseOldRecordsAreGone(t *testing.T) {
	t.Parallel()
	b := kafka.Shared(t)
	c := harness.Serve(t, b)
	for name, remove := range map[string]func(t *testing.T, topic string){
		"compaction": func(t *testing.T, topic string) {
			c.Do(t, "PATCH", harness.API+"/topics/"+topic+"/policy?confirm="+topic, `{"cleanup.policy":"compact","segment.ms":"50","min.cleanable.dirty.ratio":"0"}`).Expect(200)
			kafka.Eventually(t, "compaction", func() bool {
				b.Produce(t, topic, kafka.Put("new", "1")) // closes the segment
				return b.Read(t, topic)[0].Offset > 0
			})
		},
		"retention": func(t *testing.T, topic string) { trimLog(t, b, topic, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			topic := b.Topic(t, 1)
			b.Produce(t, topic, writtenAt(1, kafka.Put("old", "1")), writtenAt(3, kafka.Put("gone", "1")), writtenAt(5, kafka.Put("old", "2")), writtenAt(5, kafka.Put("new", "1")))
			remove(t, topic)
			api := harness.API + "/topics/" + topic
			c.Get(t, api+"/key?key=old&at="+minute(4)).Expect(404, `"exact":false`)
			c.Get(t, api+"/history?key=old").Expect(200, `"exact":false`)
			c.Get(t, api+"/diff?from="+minute(4)).Expect(200, `"added":0`, `"exact":false`, `"unknown":2`)
			// At minute 2 nothing at all is left of the past.
			c.Post(t, api+"/restore?at="+minute(2), nil).Expect(201, `"inexact":{"unknown":3}`, `"deleted":0`)
			change := createdChange(c.Post(t, api+"/restore?at="+minute(4), nil).Expect(201, `"inexact":{"unknown":2}`, `"deleted":0`))
			c.Get(t, harness.Pages+"/changes/"+change.ID).Expect(200, "deletes nothing", "2 keys")
			applyChange(t, c, change, "")
			expectTopicState(t, b, topic, map[string]string{"old": "2", "gone": "1", "new": "1"})
		})
	}
}
