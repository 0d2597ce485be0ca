package schema_test

import (
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/internal/schema"
)

var moneyProto = schema.Source{Name: "shop/money.proto", Text: `syntax = "proto3"; package shop; message Money { sint64 cents = 1; }`}

const orderProto = `syntax = "proto3"; package shop;
	import "shop/money.proto"; import "confluent/meta.proto"; import "google/type/date.proto";
	import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
	message Order {
		enum State { NEW = 0; PAID = 1; }
		uint64 id = 1 [(confluent.field_meta) = { doc: "unique" }];
		State state = 2; Money total = 3; repeated Order parts = 4; map<int32, bytes> notes = 5;
		oneof due { google.protobuf.Timestamp at = 6; google.type.Date day = 7; }
		google.protobuf.Int64Value seats = 8;
	}
	message Refund { message Reason { string text = 1; } string order_id = 1; }`

func TestProtobuf(t *testing.T) {
	s := compile(t, "PROTOBUF", orderProto, moneyProto)
	const order = `{"id":18446744073709551615,"state":"PAID","total":{"cents":-73314510714175489},` +
		`"parts":[{"id":0,"state":"NEW","parts":[],"notes":{}}],"notes":{"1":"AA==","2":""},"at":"2026-01-31T09:30:00Z","seats":5}`
	for json, want := range map[string]string{
		order:             order,
		`{"orderId":"a"}`: `{"order_id":"a"}`,
		`{"idd":1}`:       `unknown field "idd"`,
		`{"id":-1}`:       "invalid value",
		`{}`:              "several messages fit",
	} {
		if got := rewrite(s, json); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", json, got, want)
		}
	}
	for _, c := range []struct{ message, json, payload string }{
		{"shop.Order", `{"id":150,"state":"NEW","parts":[],"notes":{}}`, "\x00\x08\x96\x01"},
		{"shop.Refund", `{"order_id":"a"}`, "\x02\x02\x0a\x01a"},
		{"shop.Refund.Reason", `{"text":"a"}`, "\x04\x02\x00\x0a\x01a"},
	} {
		if stored, err := s.Encode([]byte(c.json), c.message); string(stored) != frame+c.payload {
			t.Errorf("%s is stored as %q: %v", c.message, stored, err)
		}
		if f, err := s.Decode(nil, []byte(frame+c.payload)); f.String() != c.json || f.Message != c.message {
			t.Errorf("%s reads as %s %s: %v", c.message, f.Message, f, err)
		}
	}
	newer, _ := s.Decode(nil, []byte(frame+"\x02\x02\x10\x01"))
	if got := rewrite(s, newer.String()); !strings.Contains(got, `unknown field "@unknown"`) {
		t.Errorf("an edit of %s gives %s", newer, got)
	}
}

func TestJSONSchema(t *testing.T) {
	s := compile(t, "JSON", `{"$id":"https://example.com/order","properties":{"id":{"maximum":73314510714175488},"to":{"$ref":"place.json"}}}`,
		schema.Source{Name: "place.json", Text: `{"required":["city"]}`})
	for json, want := range map[string]string{
		`{"to": {"city": 1.50}}`:   `{"to": {"city": 1.50}}`,
		`{"to":{}}`:                "at '/to': missing property 'city'",
		`{"id":73314510714175489}`: "at '/id': maximum",
	} {
		if got := rewrite(s, json); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", json, got, want)
		}
	}
	if got := rewrite(compile(t, "JSON", `{"$ref":"file://`+t.TempDir()+`/other.json"}`), "1"); !strings.Contains(got, "not among the schema's references") {
		t.Errorf("a reference to a file gives %s", got)
	}
}
