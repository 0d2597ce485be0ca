package main

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	mathrand "math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// shape describes a topic. Each round of records sets every key once, in a scattered order.
type shape struct {
	name                      string
	records, keys, partitions int
	compression               kgo.CompressionCodec
	value                     func(key, round int) []byte
	unbatched                 bool
}

var (
	standard = shape{name: "standard", records: 2_000_000, keys: 1_000_000, partitions: 6, compression: kgo.Lz4Compression(), value: account}
	small    = standard.with("small", func(s *shape) { s.records, s.keys = 2000, 1000 })
)

func (s shape) with(name string, change func(*shape)) shape {
	s.name = name
	change(&s)
	return s
}

func key(n int) []byte { return fmt.Appendf(nil, "account-%07d", n) }

var countries = []string{"DE", "FR", "GB", "JP", "NO", "US", "BR", "IN"}

func account(key, round int) []byte {
	r := mathrand.New(mathrand.NewPCG(uint64(key), uint64(round)))
	return fmt.Appendf(nil, `{"name":"Company %08x","country":"%s","balance":%d.%02d,"active":%t,"version":%d}`,
		r.Uint32(), countries[key%len(countries)], 100_000+r.IntN(900_000), r.IntN(100), r.IntN(4) > 0, round)
}

func document(key, round int) []byte {
	noise := make([]byte, 25_000)
	_, _ = mathrand.NewChaCha8([32]byte{byte(key), byte(key >> 8), byte(round)}).Read(noise)
	return fmt.Appendf(nil, `{"name":"Company %d","body":"%s"}`, key, hex.EncodeToString(noise))
}

const accountSchema = `{"type":"record","name":"Account","fields":[{"name":"name","type":"string"},{"name":"country","type":"string"},{"name":"balance","type":"long"}]}`

func avroAccount(key, round int) []byte {
	b := []byte{0, 0, 0, 0, 1}
	for _, text := range []string{fmt.Sprint("Company ", key*7919), countries[key%len(countries)]} {
		b = append(binary.AppendVarint(b, int64(len(text))), text...)
	}
	return binary.AppendVarint(b, int64(100_000+(key*31+round)%900_000))
}

func (s shape) record(i int) *kgo.Record {
	k := i % s.keys * 611_953 % s.keys
	return &kgo.Record{Key: key(k), Value: s.value(k, i/s.keys)}
}

// live counts the keys and bytes of the topic's state.
func (s shape) live() (keys, bytes int) {
	for i := s.records - s.keys; i < s.records; i++ {
		if r := s.record(i); r.Value != nil {
			keys, bytes = keys+1, bytes+len(r.Key)+len(r.Value)
		}
	}
	return keys, bytes
}

// topic returns the name of a topic of this shape, which it fills on first use.
func (s shape) topic() string {
	name := "bench-" + s.name
	if !must(admin.ListTopics(context.Background(), name)).Has(name) {
		createTopic(name, s.partitions)
		s.write(name)
	}
	return name
}

func (s shape) write(topic string) {
	options := []kgo.Opt{kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(s.compression), kgo.ProducerLinger(20 * time.Millisecond)}
	if s.unbatched {
		options = append(options, kgo.ProducerLinger(0))
	}
	producer := newProducer(options...)
	defer producer.Close()
	for i := range s.records {
		producer.Produce(context.Background(), s.record(i), func(_ *kgo.Record, err error) { check(err) })
		if s.unbatched {
			check(producer.Flush(context.Background()))
		}
	}
	check(producer.Flush(context.Background()))
}

func newProducer(options ...kgo.Opt) *kgo.Client {
	return must(kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(*brokers), kgo.ProducerLinger(0), kgo.MetadataMinAge(10 * time.Millisecond)}, options...)...))
}

// createTopic makes a topic that neither compaction nor retention changes under the benchmark.
func createTopic(name string, partitions int) {
	ctx := context.Background()
	must(admin.CreateTopic(ctx, int32(partitions), 1, map[string]*string{"retention.ms": new("-1")}, name))
	for {
		if ends, err := admin.ListEndOffsets(ctx, name); err == nil && ends.Error() == nil && len(ends[name]) == partitions {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// scratchTopic makes an empty topic. Call drop when done.
func scratchTopic(partitions int) (name string, drop func()) {
	name = "scratch-" + rand.Text()[:8]
	createTopic(name, partitions)
	return name, func() { must(admin.DeleteTopic(context.Background(), name)) }
}

func recordsIn(topic string) (n int) {
	for _, end := range must(admin.ListEndOffsets(context.Background(), topic))[topic] {
		n += int(end.Offset)
	}
	return n
}
