package forward

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

// What a record adds to a request's headers stays within what common servers
// accept: 8 KiB and 100 fields in all.
const (
	maxHeaderBytes = 7 << 10
	maxHeaders     = 80
)

// No record may set these: they frame, route or authorize a request, or are ours.
var (
	reservedHeaders = []string{
		"accept-encoding", "authorization", "connection", "content-encoding", "content-length", "content-type", "cookie",
		"expect", "forwarded", "host", "http2-settings", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade",
		"x-host", "x-method-override", "x-original-url", "x-real-ip", "x-rewrite-url",
	}
	reservedPrefixes = []string{"proxy", "x-forwarded-", "x-http-method", "x-record-"}
)

func reserved(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-") // some servers read the two alike
	return slices.Contains(reservedHeaders, name) ||
		slices.ContainsFunc(reservedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// request makes the POST for one record, or for a batch of one partition.
func (p *plan) request(ctx context.Context, records []kafkacore.Record) (*http.Request, error) {
	body, err := p.body(records)
	if err != nil {
		return nil, err
	}
	first := records[0]
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.routes.url(first.Topic), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	h := headers{Header: make(http.Header, 8+len(first.Headers))}
	h.put("Content-Type", "application/json; charset=utf-8")
	h.put("X-Record-Topic", first.Topic)
	h.put("X-Record-Partition", strconv.Itoa(int(first.Partition)))
	if p.BatchSize == 0 {
		h.describe(first, p.BodyHeaders)
	}
	request.Header = h.Header
	p.sign(request)
	return request, nil
}

// sign adds the configured headers.
func (p *plan) sign(request *http.Request) {
	for name, value := range p.Headers {
		request.Header.Set(name, value)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
}

func (p *plan) body(records []kafkacore.Record) ([]byte, error) {
	if p.BatchSize == 0 {
		return p.pick(records[0].Value)
	}
	array := []byte{'['}
	for _, r := range records {
		value, err := p.pick(r.Value)
		switch {
		case err != nil:
			return nil, err
		case r.Deleted():
			value = []byte("null")
		case !rawjson.Valid(value):
			return nil, errors.New("the value is not JSON, so it cannot be part of an array")
		}
		array = append(append(array, value...), ',')
	}
	array[len(array)-1] = ']'
	return array, nil
}

func (p *plan) pick(value []byte) ([]byte, error) {
	if p.PickField == "" || value == nil {
		return value, nil
	}
	if !isObject(value) {
		return nil, errors.New("the value is not a JSON object, so it has no field to pick")
	}
	if field := gjson.GetBytes(value, gjson.Escape(p.PickField)); field.Exists() {
		return []byte(field.Raw), nil
	}
	return []byte("null"), nil
}

func isObject(value []byte) bool {
	return rawjson.Valid(value) && bytes.TrimSpace(value)[0] == '{'
}

// headers collects a request's headers within the limits.
type headers struct {
	http.Header
	values  []string // backs the map's one-element lists
	bytes   int
	omitted int
}

// put takes a name in its canonical form.
func (h *headers) put(name, value string) {
	if len(h.values) == cap(h.values) {
		h.values = make([]string, 0, 8)
	}
	h.values = append(h.values, value)
	n := len(h.values)
	h.Header[name] = h.values[n-1 : n : n]
}

func (h *headers) fits(name, value string) bool {
	size := len(name) + len(value) + len(": \r\n")
	if h.bytes+size > maxHeaderBytes || len(h.Header) >= maxHeaders {
		h.omitted++
		return false
	}
	h.bytes += size
	return true
}

// offer adds a header that comes from a record, if it is harmless.
func (h *headers) offer(name, value string) {
	if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) || reserved(name) {
		h.omitted++
	} else if h.fits(name, value) {
		h.put(http.CanonicalHeaderKey(name), value)
	}
}

func (h *headers) describe(r kafkacore.Record, bodyHeaders []string) {
	h.put("X-Record-Offset", strconv.FormatInt(r.Offset, 10))
	h.put("X-Record-Timestamp", strconv.FormatInt(r.Timestamp, 10))
	origin := worker.Origin(r)
	if len(origin) > 249 || !isPlain(origin) {
		origin = r.Topic
	}
	h.put("X-Record-Original-Topic", origin)
	if r.Deleted() {
		h.put("X-Record-Tombstone", "true")
	}
	if r.Key != nil {
		h.describeKey(r.Key)
	}
	if len(bodyHeaders) > 0 && isObject(r.Value) {
		for _, name := range bodyHeaders {
			h.offerMembers(gjson.GetBytes(r.Value, gjson.Escape(name)))
		}
	}
	for _, header := range r.Headers {
		h.offer(header.Key, string(header.Value))
	}
	if h.omitted > 0 {
		h.put("X-Record-Omitted-Headers", strconv.Itoa(h.omitted))
	}
}

func (h *headers) describeKey(key []byte) {
	text := string(key)
	plain := isPlain(text)
	if !plain {
		text = base64.StdEncoding.EncodeToString(key)
	}
	if h.fits("X-Record-Key", text) {
		h.put("X-Record-Key", text)
		if !plain {
			h.put("X-Record-Key-Encoding", "base64")
		}
	}
}

func (h *headers) offerMembers(object gjson.Result) {
	if !object.IsObject() {
		return
	}
	for name, value := range object.ForEach {
		if value.Type == gjson.String {
			h.offer(name.Str, value.Str)
		} else if value.Type != gjson.Null {
			h.offer(name.Str, value.Raw)
		}
	}
}

// isPlain reports whether every HTTP server reads text back unchanged.
func isPlain(text string) bool {
	return strings.TrimSpace(text) == text && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}
