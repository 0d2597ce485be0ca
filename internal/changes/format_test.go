package changes_test

import (
	"bytes"
	"encoding/json"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/schema/fixed"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

func (c *console) diffJSON(change *changes.Change, q changes.DiffQuery) string {
	c.t.Helper()
	q.Limit = 100
	page, err := c.Diff(c.ctx, c.cluster, change, q)
	check(c.t, err)
	text, err := json.Marshal(page)
	check(c.t, err)
	return string(text)
}

func TestEncryptedTopicIsComparedInClearAndStoredSealed(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 1, compact), func(s *setup) {
		s.topics = []config.Topic{{Name: "*", Formats: format.TopicConfig{Password: "password", Salt: "deadbeef"}}}
	})
	sealed, err := codec.Encrypted(codec.String(), "password", "deadbeef")
	check(t, err)
	c.apply(c.preview(changes.Request{}, `a,{"pin":"clear-1"}`+"\n"+`b,{"pin":"clear-2"}`))
	before := c.state()
	change := c.apply(c.preview(changes.Request{}, `a,{"pin":"clear-1"}`+"\n"+`b,{"pin":"clear-3"}`))
	equal(t, "counts", change.Counts, changes.Counts{Changed: 1, Unchanged: 1, Records: 1})
	text, err := sealed.Decode([]byte(c.state()["b"]))
	check(t, err)
	equal(t, "clear text", text, `{"pin":"clear-3"}`)
	equal(t, "the diff shows it", strings.Contains(c.diffJSON(change, changes.DiffQuery{}), `"before":"clear-2","after":"clear-3"`), true)

	again, err := sealed.Encode(`{"pin":"clear-1"}`)
	check(t, err)
	restore, err := c.Preview(c.ctx, c.cluster, changes.Request{Topic: c.topic}, changes.Records(kafkacore.Record{Key: []byte("a"), Value: again}))
	check(t, err)
	equal(t, "records for the same text in other bytes", restore.Records, 0)

	chunks, err := store.All(c.ctx, c.db, func(data *[]byte) []any { return []any{data} }, `SELECT data FROM journal_chunks`)
	check(t, err)
	var journals []byte
	for _, chunk := range chunks {
		plain, err := s2.Decode(nil, chunk[:len(chunk)-4])
		check(t, err)
		journals = append(journals, plain...)
	}
	if bytes.Contains(journals, []byte("clear-")) || !bytes.Contains(journals, []byte(before["b"])) {
		t.Errorf("the journals should hold the stored bytes alone: %q", journals)
	}

	c.ctx = auth.With(t.Context(), &auth.Principal{Kind: auth.Person, Name: "ops", Grants: []auth.Grant{{Role: auth.Editor}}})
	equal(t, "an editor sees it", strings.Contains(c.diffJSON(change, changes.DiffQuery{}), "clear-"), false)
	_, err = c.try(changes.Request{}, "a,1")
	refused(t, err, problem.Unprocessable, "right to decrypt")
	c.apply(c.undo(change, ""))
	equal(t, "state after an editor's undo", c.state(), before)
}

func TestSchemasAreCheckedAndKeysKeepTheirBytes(t *testing.T) {
	b := kafka.Fake(t)
	topic := b.Topic(t, 1, compact)
	registry := httptest.NewServer(fixed.Registry(
		fixed.Version{Subject: topic + "-key", ID: 1, Schema: `"string"`},
		fixed.Version{Subject: topic + "-key", ID: 2, Schema: `{"type":"string","doc":"a code"}`},
		fixed.Version{Subject: topic + "-value", ID: 3, Schema: `{"type":"record","name":"Stock","fields":[{"name":"units","type":"int"}]}`},
	))
	defer registry.Close()
	c := open(t, b, topic, func(s *setup) { s.formats.Registry.URL = registry.URL })
	c.put("\x00\x00\x00\x00\x01\x02a", "\x00\x00\x00\x00\x03\x02")

	_, err := c.try(changes.Request{}, `a,{"units":2}`+"\n"+`b,{"units":"many"}`)
	refused(t, err, problem.Unprocessable, "line 2")
	change := c.apply(c.preview(changes.Request{}, `a,{"units":2}`+"\n"+`b,{"units":3}`))
	equal(t, "diff", c.rows(change, ""), []string{"changed a", "added b"})
	equal(t, "state", c.state(), map[string]string{
		"\x00\x00\x00\x00\x01\x02a": "\x00\x00\x00\x00\x03\x04",
		"\x00\x00\x00\x00\x02\x02b": "\x00\x00\x00\x00\x03\x06",
	})
}

// The files hold a change as version 1 of the journal stored it, and its diff.
// They are never made anew: every later release must read them.
func TestJournalVersion1(t *testing.T) {
	c := open(t, kafka.Fake(t), "rates")
	rows, err := os.ReadFile("testdata/journal-v1.sql")
	check(t, err)
	want, err := os.ReadFile("testdata/journal-v1.json")
	check(t, err)
	_, err = c.db.Exec(string(rows))
	check(t, err)
	list, err := c.List(c.ctx, c.cluster, changes.Query{Key: format.Field{Data: []byte("split")}, Limit: 1})
	check(t, err)
	change := &list.Changes[0]
	equal(t, "counts", change.Counts, changes.Counts{Added: 1, Changed: 2, Deleted: 1, Unchanged: 1, Repeated: 1, Retyped: 1, Records: 5})
	var compacted bytes.Buffer
	check(t, json.Compact(&compacted, want))
	equal(t, "diff", c.diffJSON(change, changes.DiffQuery{Show: "all"}), compacted.String())

	_, err = c.db.Exec(`UPDATE changes SET version = version + 1000`)
	check(t, err)
	_, err = c.Undo(c.ctx, c.cluster, change.ID, "")
	refused(t, err, problem.Conflict, "newer release")
}
