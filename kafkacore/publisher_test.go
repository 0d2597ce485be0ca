package kafkacore_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

func TestPublisherReportsEveryOutcome(t *testing.T) {
	b := kafka.Fake(t)
	topic := b.Topic(t, 1, "max.message.bytes=500")
	var seen []string
	forbidden := errors.New("forbidden")
	options := kafkacore.PublisherOptions{Interceptors: []kafkacore.PublishInterceptor{{
		Before: func(_ context.Context, r *kafkacore.Record) error {
			if string(r.Key) == "secret" {
				return forbidden
			}
			r.Headers = append(r.Headers, kafkacore.Header{Key: "by", Value: []byte("ops")})
			return nil
		},
		After: func(_ context.Context, r *kafkacore.Record, err error) {
			seen = append(seen, fmt.Sprint(string(r.Key), "@", r.Offset, " ", err == nil))
		},
	}}}
	options.Compression = "none"
	p, err := kafkacore.NewPublisher(producingCluster(t, kafkacore.Config{Brokers: b.Addrs}), topic, codec.String(), codec.JSON[any](), options)
	if err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	if _, err := p.Send(ctx, "secret", 1); err != forbidden {
		t.Errorf("refused by an interceptor: %v", err)
	}
	if _, err := p.Send(ctx, "a", func() {}); err == nil {
		t.Error("a function was encoded")
	}
	_, sent := p.Send(ctx, "a", 1, kafkacore.Header{Key: "own"})
	_, keyless := p.SendValue(ctx, 2)
	_, deleted := p.Delete(ctx, "a")
	err = errors.Join(sent, keyless, deleted, p.Enqueue(ctx, "large", strings.Repeat("x", 600), nil), p.EnqueueValue(ctx, 3, nil), p.EnqueueDelete(ctx, "b", nil))
	if err != nil {
		t.Fatal(err)
	}
	if err := p.Close(ctx); !errors.Is(err, kafkacore.ErrTooLarge) {
		t.Errorf("Close: %v", err)
	}
	if want := []string{"a@0 true", "@1 true", "a@2 true", "large@-1 false", "@3 true", "b@4 true"}; !slices.Equal(seen, want) {
		t.Errorf("the interceptor saw %q", seen)
	}
	var got []string
	for _, r := range b.Read(t, topic) {
		got = append(got, fmt.Sprint(r.Key != nil, r.Value != nil, len(r.Headers)))
	}
	if want := []string{"true true 2", "false true 1", "true false 1", "false true 1", "true false 1"}; !slices.Equal(got, want) {
		t.Errorf("stored %q", got)
	}
}

func TestBindLayersSettings(t *testing.T) {
	shared, other := kafka.Fake(t), kafka.Fake(t)
	shared.CreateTopic(t, "counts", 1)
	other.CreateTopic(t, "secrets", 1)
	other.CreateTopic(t, "notes", 1)
	t.Setenv("SECRETS_PASSWORD", "päss")
	t.Setenv("other", other.Addr())
	type account string
	var declared struct {
		Counts  *kafkacore.Publisher[account, int64] `topic:"${counts.topic:counts}" id:"far" brokers:"${shared}"`
		Secrets *kafkacore.Publisher[int32, string]  `topic:"secrets" id:"far" password:"${secrets.password}" salt:"12ab" properties:"compression.type=gzip"`
		Notes   *kafkacore.Publisher[string, string] `topic:"notes" brokers:"${other}" key:"json" value:"loud"`
		Other   int
	}
	t.Setenv("shared", shared.Addr())
	bound, err := kafkacore.Bind(&declared, kafkacore.BindOptions{
		Config:     kafkacore.Config{Brokers: shared.Addrs},
		Properties: map[string]map[string]string{"far": {"bootstrap.servers": other.Addr(), "compression.type": "zstd"}},
		Codecs:     map[string]any{"loud": codec.Custom(func(s string) ([]byte, error) { return []byte(strings.ToUpper(s)), nil }, nil)},
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	if err := errors.Join(declared.Counts.Enqueue(ctx, "a", 258, nil), declared.Secrets.Enqueue(ctx, 1, "value", nil), declared.Notes.Enqueue(ctx, "n", "hi", nil), bound.Close(ctx)); err != nil {
		t.Fatal(err)
	}
	count, secret := shared.Read(t, "counts")[0], other.Read(t, "secrets")[0]
	cipher, _ := codec.Encrypted(codec.String(), "päss", "12ab")
	plain, err := cipher.Decode(secret.Value)
	got := fmt.Sprintf("%s %x %d, %x %s %d", count.Key, count.Value, count.Attrs.CompressionType(), secret.Key, plain, secret.Attrs.CompressionType())
	if err != nil || got != "a 0000000000000102 4, 00000001 value 1" || !maps.Equal(other.State(t, "notes"), map[string]string{`"n"`: "HI"}) {
		t.Errorf("got %s and %v, %v", got, other.State(t, "notes"), err)
	}
}

func TestBindNamesEachMistake(t *testing.T) {
	type publisher = *kafkacore.Publisher[string, float64]
	var declared struct {
		Good       publisher `topic:"t"`
		NoTopic    publisher
		Unset      publisher `topic:"${no.such.name}"`
		Unclosed   publisher `topic:"t" password:"${hunter2" salt:"ab"`
		NoPassword publisher `topic:"t" password:"${no.such.name:}" salt:"ab"`
		NoSalt     publisher `topic:"t" password:"hunter2"`
		WrongCodec publisher `topic:"t" value:"long"`
		NoCodec    publisher `topic:"t" value:"xml"`
		BadSetting publisher `topic:"t" properties:"compression.type=zip"`
		WrongType  string    `topic:"t"`
	}
	_, err := kafkacore.Bind(&declared, kafkacore.BindOptions{Config: kafkacore.Config{Brokers: []string{kafka.FreeAddr()}}})
	if err == nil || declared.Good != nil || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v", err)
	}
	for _, field := range strings.Fields("NoTopic Unset Unclosed NoPassword NoSalt WrongCodec NoCodec BadSetting WrongType") {
		if !strings.Contains(err.Error(), "field "+field+":") {
			t.Errorf("%s is missing from: %v", field, err)
		}
	}
}
