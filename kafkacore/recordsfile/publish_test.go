package recordsfile_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

type publisher func(topic, file string, options recordsfile.PublishOptions) (recordsfile.Summary, error)

func connect(t *testing.T, b *kafka.Broker) (*kafkacore.Cluster, publisher) {
	cluster, err := kafkacore.Connect(kafkacore.Config{Brokers: b.Addrs})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster, func(topic, file string, options recordsfile.PublishOptions) (recordsfile.Summary, error) {
		return recordsfile.Publish(t.Context(), cluster, topic, io.MultiReader(strings.NewReader(file)), options)
	}
}

func TestPublishIsAllOrNothing(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		cluster, publish := connect(t, b)
		topic := b.Topic(t, 3, "cleanup.policy=compact", "max.message.bytes=1000")
		for file, want := range map[string]string{
			"a, 1\nb\n":                            "line 2: no separator",
			"a, 1\nb, " + strings.Repeat("x", 930): "line 2: the record is too large",
			`{"key":null,"value":1}`:               "line 1: a record without a key",
		} {
			if _, err := publish(topic, file, recordsfile.PublishOptions{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		if summary, err := publish(topic, "a, 1\nb,\n", recordsfile.PublishOptions{DryRun: true}); err != nil || summary.Records != 2 || summary.Deletions != 1 {
			t.Errorf("dry run: %+v, %v", summary, err)
		}
		if _, err := publish(topic+"-missing", "a, 1", recordsfile.PublishOptions{}); !errors.Is(err, kafkacore.ErrNotFound) {
			t.Errorf("missing topic: %v", err)
		}
		if written := b.Read(t, topic); len(written) > 0 {
			t.Fatalf("%d records were written", len(written))
		}

		// The largest record that the check lets through is one that Kafka takes.
		want := map[string]string{"b": strings.Repeat("x", 929)}
		file := "b, " + want["b"] + "\n"
		for i := range 3000 {
			want[fmt.Sprint("k", i%1000)] = fmt.Sprint(i)
			file += fmt.Sprintf("k%d, %d\n", i%1000, i)
		}
		path := filepath.Join(t.TempDir(), "rates.txt")
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		options := recordsfile.PublishOptions{Producer: kafkacore.ProducerOptions{Compression: "none"}}
		if _, err := recordsfile.PublishFile(t.Context(), cluster, topic, path, options); err != nil || !maps.Equal(b.State(t, topic), want) {
			t.Errorf("the topic differs from the file: %v", err)
		}
	})
}

func TestPublishWritesKeysWhereTheyLive(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		_, publish := connect(t, b)
		away := func(key string, by int32) int32 { return (kafkacore.Murmur2([]byte(key), 3) + by) % 3 }
		for policy, want := range map[string][]string{
			"compact": {"both+0 ", "both+2 new", "gone+1 ", "moved+1 new", "new+0 new", "was+0 new"},
			"delete":  {"both+0 new", "gone+0 ", "moved+0 new", "new+0 new", "was+0 new"},
		} {
			topic := b.Topic(t, 3, "cleanup.policy="+policy)
			b.ProduceTo(t, topic, away("both", 0), kafka.Put("both", "old"))
			b.ProduceTo(t, topic, away("moved", 1), kafka.Put("moved", "old"))
			b.ProduceTo(t, topic, away("gone", 1), kafka.Put("gone", "old"))
			b.ProduceTo(t, topic, away("was", 1), kafka.Put("was", "old"), kafka.Tombstone("was"))
			b.ProduceTo(t, topic, away("both", 2), kafka.Put("both", "old"))
			if _, err := publish(topic, "moved, new\nboth, new\ngone,\nwas, new\nnew, new\n", recordsfile.PublishOptions{}); err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, r := range b.Read(t, topic) {
				if key := string(r.Key); string(r.Value) != "old" && (key != "was" || r.Value != nil) {
					got = append(got, fmt.Sprintf("%s+%d %s", key, (r.Partition-away(key, 0)+3)%3, r.Value))
				}
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%s: got %q, want %q", policy, got, want)
			}
		}
	})
}

func TestPublishKeepsHeadersUnlessTheFormatHasItsOwn(t *testing.T) {
	b := kafka.Fake(t)
	_, publish := connect(t, b)
	topic := b.Topic(t, 1, "cleanup.policy=compact")
	b.Produce(t, topic, &kgo.Record{Key: []byte("a"), Value: []byte("0"), Headers: []kgo.RecordHeader{{Key: "by", Value: []byte("ops")}}})
	for _, file := range []string{"a, 1\nb, 2", `{"key":"a","value":3}`} {
		if _, err := publish(topic, file, recordsfile.PublishOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, r := range b.Read(t, topic)[1:] {
		got = append(got, fmt.Sprintf("%s %s", r.Value, r.Headers))
	}
	if want := []string{"1 [{by ops}]", "2 []", "3 []"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPublishTypesCSVByTheTopic(t *testing.T) {
	b := kafka.Fake(t)
	_, publish := connect(t, b)
	topic := b.Topic(t, 2, "cleanup.policy=compact")
	b.Produce(t, topic, kafka.Put("a", `{ "zip": "8000" }`))
	if _, err := publish(topic, "key,zip\na,8000\nb,9000\n", recordsfile.PublishOptions{}); err != nil {
		t.Fatal(err)
	}
	if got := b.State(t, topic); !maps.Equal(got, map[string]string{"a": `{ "zip": "8000" }`, "b": `{"zip":"9000"}`}) {
		t.Errorf("got %v", got)
	}
}
