package worker_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

const jediConfig = `{
  "producers": {"out": {"topic": "orders", "queueSize": "64", "properties": {"bootstrap.servers": "BROKERS", "linger.ms": 5}}},
  "consumers": {
    "in": {
      "topic": "orders", "maxRetryCount": 2, "maximumThreadCount": "4", "partitionCount": 3, "processTimeout": 100,
      "properties": {"bootstrap.servers": "BROKERS", "auto.offset.reset": "earliest", "max.poll.records": 20},
      "retryPolicys": {
        "soon": {"retryTopic": "orders-soon", "errorCode": "500, 503", "seconds": "1"},
        "late": {"retryTopic": "orders-late", "errorCode": 429, "seconds": 600}
      }
    },
    "late": {"topic": "orders-late", "properties": {"bootstrap.servers": "BROKERS", "group.id": "orders-stragglers"}}
  }
}`

func TestConfigReadsTheFileHoweverItIsSaved(t *testing.T) {
	clean := strings.ReplaceAll(jediConfig, "BROKERS", "127.0.0.1:9092")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := worker.Options{
		Group: "orders-group", Topics: []string{"orders"}, Parallelism: 4, UnorderedKeyless: true, BatchSize: 20, MaxRepublishes: 2,
		RetryTopics: []worker.RetryTopic{
			{Topic: "orders-soon", Codes: []int{500, 503}, Delay: time.Second},
			{Topic: "orders-late", Codes: []int{429}, Delay: 10 * time.Minute, Group: "orders-stragglers"},
		},
	}
	for name, text := range map[string]string{
		"clean": clean, "UTF-16": utf16, "comment": "// orders\n" + clean, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
	} {
		config, err := worker.ReadConfig(strings.NewReader(text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if _, got, _ := config.Consumer("orders"); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
		if _, got, _ := config.Producer("orders"); got.MaxUnsent != 64 {
			t.Errorf("%s: MaxUnsent is %d", name, got.MaxUnsent)
		}
		if _, _, err := config.Producer("orders-late"); !errors.Is(err, kafkacore.ErrNotFound) {
			t.Errorf("%s: an undeclared producer gives %v", name, err)
		}
		config.Close()
	}
}

func TestConfigNamesTheWrongField(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{`"out":`, `"":`, "producers: an alias or name is empty"},
		{`"topic": "orders", "queueSize"`, `"topic": " ", "queueSize"`, "producers.out.topic: it is required"},
		{`"64", "properties"`, `"64", "options"`, "producers.out.properties: no brokers"},
		{`"linger.ms": 5`, `"security.protocol": "TLS"`, "producers.out.properties: security.protocol"},
		{`"maxRetryCount": 2`, `"maxRetryCount": "two"`, `consumers.in.maxRetryCount: "two" is not a whole number`},
		{`"retryTopic": "orders-soon", `, ``, "consumers.in.retryPolicys.soon.retryTopic: it is required"},
		{`"orders-soon"`, `"orders"`, "consumers.in.retryPolicys.soon.retryTopic: it must differ"},
		{`"500, 503"`, `""`, "consumers.in.retryPolicys.soon.errorCode: it is required"},
		{`"500, 503"`, `"500;503"`, "consumers.in.retryPolicys.soon.errorCode: \"500;503\" is not a list"},
		{`"500, 503"`, `"429"`, "consumers.in.retryPolicys.late.errorCode: the policy soon lists 429 too"},
		{`, "seconds": 600`, ``, "consumers.in.retryPolicys.late.seconds: it is required"},
		{`"topic": "orders-late"`, `"topic": "orders"`, "consumers.late.topic: consumers.in has the same topic"},
		{`"topic": "orders-late"`, `"topic": "refunds", "retryPolicys": {"p": {"retryTopic": "orders-soon", "errorCode": 1, "seconds": 1}}`, "the other's records"},
		{`"in": {`, `"in" {`, "line 4"},
		{jediConfig, `{}`, "neither producers nor consumers"},
	} {
		text := strings.ReplaceAll(strings.Replace(jediConfig, test.old, test.new, 1), "BROKERS", "127.0.0.1:9092")
		if _, err := worker.ReadConfig(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("want %q, got %v", test.want, err)
		}
	}
}

func TestConfigProducesConsumesAndRetries(t *testing.T) {
	each(t, 1, func(s *scene) {
		config, err := worker.ReadConfig(strings.NewReader(strings.NewReplacer("BROKERS", s.broker.Addr(), "orders", s.topic).Replace(jediConfig)))
		s.check(err)
		defer config.Close()
		cluster, settings, err := config.Producer(s.topic)
		s.check(err)
		publisher, err := kafkacore.NewPublisher(cluster, s.topic, codec.String(), codec.String(), settings)
		s.check(err)
		_, err = publisher.SendValue(s.Context(), "hello")
		s.check(errors.Join(err, publisher.Close(s.Context())))

		s.cluster, s.options, err = config.Consumer(s.topic)
		s.check(err)
		var j journal
		w, stop := s.start(func(ctx context.Context, r kafkacore.Record) error {
			r.Value = fmt.Appendf(nil, "%s from %s", r.Value, strings.Replace(r.Topic, s.topic, "orders", 1))
			return errors.Join(j.note(ctx, r), worker.Code(503))
		})
		s.until("the record to be held", func() bool { return w.Status().Held == 1 })
		stop()
		s.expect("calls", j.all[:3], "[hello from orders hello from orders-soon hello from orders-soon]")
		s.expect("republished", w.Status().Republished, 2)
		group, err := s.cluster.Group(s.Context(), s.topic+"-soon-group")
		s.check(err)
		s.expect("retries committed", kafkacore.Offsets{}.Until(group.Committed[s.topic+"-soon"]), 1)
	})
}
