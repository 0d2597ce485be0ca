package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// meteredListener counts the bytes that a server sends.
type meteredListener struct {
	net.Listener
	sent *atomic.Int64
}

type meteredConn struct {
	net.Conn
	sent *atomic.Int64
}

func (l meteredListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return meteredConn{conn, l.sent}, err
}

func (c meteredConn) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.Conn.Write(p)
}

func TestKafkaIsReadOnceForAllClients(t *testing.T) {
	t.Parallel()
	var sent atomic.Int64
	b := kafka.Fake(t, kfake.ListenFn(func(network, addr string) (net.Listener, error) {
		listener, err := net.Listen(network, addr)
		return meteredListener{listener, &sent}, err
	}))
	c, topic := harness.Serve(t, b), b.Topic(t, 1)
	var streams []*harness.Stream
	for i := range 10 {
		query := fmt.Sprintf("topic=%s&maxValue=1&filter=offset!=%d", topic, -1-i)
		state, log := c.Stream(t, query), c.Stream(t, query+"&from=latest")
		state.Expect("reset", "ready")
		log.Expect("ready")
		streams = append(streams, state, log)
	}
	record := kafka.Put("k", "")
	record.Value = make([]byte, 200_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(record.Value) // it must not compress
	// A feed that has just started reads for itself, until it reaches the shared poll.
	kafka.Eventually(t, "one fetch to serve twenty different streams", func() bool {
		before := sent.Load()
		b.Produce(t, topic, &kgo.Record{Key: record.Key, Value: record.Value})
		for _, s := range streams {
			s.Expect("put k=null")
		}
		return sent.Load()-before < 2*int64(len(record.Value))
	})
}

// It idles for the 30 s of the write deadline.
func TestAStalledClientIsDroppedAndAQuietOneIsNot(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	c, topic := harness.Serve(t, b), b.Topic(t, 1)
	c.Stream(t, "from=latest&topic="+topic).Expect("ready")
	quiet := openTextStream(t, c.Client, harness.API+"/stream?from=latest&prefix=quiet&topic="+topic)
	quiet.through("event: ready")
	records := make([]*kgo.Record, 40) // more than the sockets hold
	for i := range records {
		records[i] = kafka.Put("k", strings.Repeat("1", 500_000))
	}
	b.Produce(t, topic, records...)

	if beat := quiet.through("event: bookmark"); !strings.Contains(beat, "\nid: ") {
		t.Errorf("the heartbeat has no id: %s", beat)
	}
	awaitAnswer(t, c.Client, "/metrics", "tidemark_streams_dropped_total 1", "tidemark_streams_open 1")
	b.Produce(t, topic, kafka.Put("quiet", "1"))
	quiet.through(`"key":"quiet"`)
}

func TestStreamLimitsAreNamed(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	c, topic := harness.Serve(t, b), b.Topic(t, 1)
	many := url.Values{}
	for i := range 33 {
		many.Add("topic", fmt.Sprint("t", i))
	}
	c.Get(t, harness.API+"/stream?"+many.Encode()).Expect(400, "1 to 32 topics")
	c.Get(t, harness.API+"/stream?topic="+topic+"&filter="+strings.Repeat("1", 4097)).Expect(400, "4096 characters")

	query := "topic=" + topic + "&filter=" + url.QueryEscape("value.all(a, value.all(b, a == b))")
	state, log, plain := c.Stream(t, query), c.Stream(t, query+"&from=latest"), c.Stream(t, "maxValue=1&topic="+topic)
	state.Expect("reset", "ready")
	log.Expect("ready")
	plain.Expect("reset", "ready")
	b.Produce(t, topic, kafka.Put("long", "["+strings.Repeat("1,", 1000)+"1]"))
	for _, s := range []*harness.Stream{state, log} {
		if end := s.Expect("end refused"); !strings.Contains(end.Data, "1000000 steps") || !strings.Contains(end.Data, `"retry":false`) {
			t.Errorf("a costly filter ends with %s", end.Data)
		}
	}
	plain.Expect("put long=null")
}

func TestTailGoesOnFromWhereItStopped(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	c, topic := harness.Serve(t, b), b.Topic(t, 1)
	tail := func(flags ...string) harness.Result {
		return harness.Run(t, "", append([]string{"tail", "--until-ready", c.URL + harness.API + "/stream?topic=" + topic}, flags...)...)
	}
	if refused := tail(); refused.Code == 0 || !strings.Contains(refused.Stderr, "401") {
		t.Errorf("without a token: %+v", refused)
	}
	b.Produce(t, topic, kafka.Put("earlier", "1"))
	first := tail("--token", harness.AdminToken)
	id := regexp.MustCompile(`last-event-id=(\S+)`).FindStringSubmatch(first.Stderr)
	if id == nil || !strings.Contains(first.Stdout, "earlier") {
		t.Fatalf("%+v", first)
	}
	b.Produce(t, topic, kafka.Put("later", "1"))
	if next := tail("--token", harness.AdminToken, "--last-event-id", id[1]); !strings.Contains(next.Stdout, "later") || strings.Contains(next.Stdout, "earlier") {
		t.Errorf("%+v", next)
	}
}
