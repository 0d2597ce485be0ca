package feeds

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

const (
	readyEvent    = "event: ready\ndata: {}\n\n"
	bookmarkEvent = "event: bookmark\ndata: {}\n\n"
)

// encoder is what a feed's clients have in common.
type encoder struct {
	view     *format.View
	filter   *filter.Filter
	keys     kafkacore.KeyRange
	maxValue int
}

func (e *encoder) appendRecord(dst []byte, r *kafkacore.Record) []byte {
	if r.Deleted() {
		dst = append(dst, "event: delete\ndata: "...)
	} else {
		dst = append(dst, "event: put\ndata: "...)
	}
	if e.maxValue == 0 || len(r.Value) <= e.maxValue {
		return append(e.view.AppendRecord(dst, r), "\n\n"...)
	}
	dst = recordjson.Append(dst, r, new(e.view.Key(r.Key)), &recordjson.Field{Data: []byte("null")})
	dst = append(dst[:len(dst)-1], `,"omittedBytes":`...)
	return append(strconv.AppendInt(dst, int64(len(r.Value)), 10), "}\n\n"...)
}

// asSeen turns a change that fails the filter into a removal, and reports whether it passed.
func (e *encoder) asSeen(r *kafkacore.Record) bool {
	if !r.Deleted() && !e.filter.Match(r) {
		r.Value, r.Headers = nil, nil
	}
	return !r.Deleted()
}

func appendEvent(dst []byte, name string, data any) []byte {
	text, _ := json.Marshal(data) // strings and numbers only
	return fmt.Appendf(dst, "event: %s\ndata: %s\n\n", name, text)
}

func appendReset(dst []byte, topic, reason string) []byte {
	return appendEvent(dst, "reset", struct {
		Topic  string `json:"topic"`
		Reason string `json:"reason"`
	}{topic, reason})
}

func appendGap(dst []byte, topic string, partition int32, lost kafkacore.Span, reason string) []byte {
	return appendEvent(dst, "gap", struct {
		Topic     string `json:"topic"`
		Partition int32  `json:"partition"`
		From      int64  `json:"from"`
		To        int64  `json:"to"`
		Reason    string `json:"reason"`
	}{topic, partition, lost.From, lost.To, reason})
}

func appendStatus(dst []byte, down bool) []byte {
	status := "up"
	if down {
		status = "down"
	}
	return appendEvent(dst, "status", map[string]string{"kafka": status})
}

// appendRetry tells a browser how long to wait before it reconnects. The
// jitter keeps the clients of a lost replica from returning all at once.
func appendRetry(dst []byte, leastMillis int) []byte {
	return fmt.Appendf(dst, "retry: %d\n", leastMillis+rand.IntN(2*leastMillis))
}

// End is why the server closes a stream.
type End struct {
	Reason string `json:"reason"`
	Detail string `json:"detail"`
	Retry  bool   `json:"retry"` // whether the same request may work later
}

func (e *End) Error() string { return e.Detail }

// Event returns the stream's last event.
func (e *End) Event() []byte {
	wait := 5000 // a plain EventSource returns whatever we say
	if e.Reason == Shutdown.Reason || e.Reason == RolesChanged {
		wait = 500
	}
	return appendEvent(appendRetry(nil, wait), "end", e)
}

// RolesChanged is the reason given to a client who should reconnect under new rights.
const RolesChanged = "roles-changed"

// Shutdown ends the streams of a replica that is stopping.
var Shutdown = &End{Reason: "shutdown", Detail: "the server is shutting down", Retry: true}
