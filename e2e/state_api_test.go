package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

func TestStateAPI(t *testing.T) {
	t.Parallel()
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c, topic := harness.Serve(t, b), b.Topic(t, 1)
		api, hourAgo := harness.API+"/topics/"+topic, time.Now().Add(-time.Hour)
		b.Produce(t, topic, &kgo.Record{Key: []byte("x"), Value: []byte("0"), Timestamp: hourAgo}, &kgo.Record{Key: []byte("b"), Value: []byte("0"), Timestamp: hourAgo})
		b.Produce(t, topic, kafka.Put("b", `{"n":73314510714175489}`), kafka.Put("ab", ""), kafka.Put("a", "null"), kafka.Put("", "<b>"),
			kafka.Put("\xff", "\x00"), kafka.Tombstone("x"), &kgo.Record{Value: []byte("no key")})

		keysOf := func(query string, count int) (keys []string) {
			for after := ""; ; {
				var page struct {
					Count   int
					Records []struct{ Key string }
					Next    string
				}
				c.Get(t, api+"/state?limit=1&"+query+"&after="+after).Expect(200).JSON(&page)
				if page.Count != count {
					t.Errorf("%s counts %d, want %d", query, page.Count, count)
				}
				for _, r := range page.Records {
					keys = append(keys, r.Key)
				}
				if after = page.Next; after == "" {
					return keys
				}
			}
		}
		past := "at=" + hourAgo.Add(time.Minute).UTC().Format(time.RFC3339)
		for query, want := range map[string][]string{
			"": {"", "a", "ab", "b", "/w=="}, "prefix=a": {"a", "ab"}, "q=b": {"", "ab", "b"}, "filter=value.n>1": {"b"}, "prefix=z": nil, past: {"b", "x"},
		} {
			if got := keysOf(query, len(want)); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
				t.Errorf("%s lists %q, want %q", query, got, want)
			}
		}
		c.Get(t, api+"/state").Expect(200, `"keyless":1`, `"next":null`)
		c.Get(t, api+"/state?limit=10001").Expect(400)
		c.Get(t, api+"/key?key=b").Expect(200, `"value":{"n":73314510714175489}`)
		c.Get(t, api+"/key?key=ab").Expect(200, `"value":""`)
		c.Get(t, api+"/key?keyBase64=/w==").Expect(200, `"value":"AA=="`)
		c.Get(t, api+"/key?key=a&raw=true").Expect(200, `"key":"YQ=="`, `"value":"bnVsbA=="`)
		c.Get(t, api+"/key?key=x").Expect(404)
		c.Get(t, api+"/key?key=x&"+past).Expect(200, `"exact":true`)

		for i := range 20 {
			b.Produce(t, topic, kafka.Put("own write", fmt.Sprint(i)))
			c.Get(t, api+"/key?key=own+write").Expect(200, fmt.Sprintf(`"value":%d}`, i))
		}
		trimLog(t, b, topic, 1)
		c.Get(t, api+"/key?key=x&"+past).Expect(404, `"exact":false`)

		c.Get(t, api+"-missing/state").Expect(404)
		c.Get(t, api+"-missing/key?key=a").Expect(404)
		if topics, err := b.Admin(t).ListTopics(t.Context()); err != nil || topics.Has(topic+"-missing") {
			t.Errorf("looking at a missing topic created it, or %v", err)
		}
	})
}

func TestCachesStayWithinTheirBudget(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	c := harness.Serve(t, b, "--cache-memory=1MiB")
	fill := func(keys int) string {
		topic, records := b.Topic(t, 1), make([]*kgo.Record, keys)
		for i := range records {
			records[i] = kafka.Put(fmt.Sprint(i), strings.Repeat("v", 1000))
		}
		b.Produce(t, topic, records...)
		return topic
	}
	first, second, large := fill(600), fill(600), fill(2000)
	c.Get(t, harness.API+"/topics/"+first+"/state").Expect(200, `"count":600`)
	s := c.Stream(t, "keyFrom=7&keyTo=7&maxValue=1&topic="+second)
	s.Expect("reset", "put 7=null", "ready")
	c.Get(t, "/metrics").Expect(200, `tidemark_cache_keys{cluster="default",topic="`+second).Lacks(`tidemark_cache_keys{cluster="default",topic="` + first)

	c.Get(t, harness.API+"/topics/"+large+"/state").Expect(413, "--cache-memory")
	c.Get(t, harness.API+"/stream?topic="+large).Expect(413, "--cache-memory")
	c.Get(t, harness.API+"/topics/"+large+"/key?key=1999").Expect(200, `"offset":1999`)
	b.Produce(t, second, kafka.Put("7", "1"))
	s.Expect("put 7=1")
}
