package changes_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

func TestPreviewRanksAndApplyWritesOnlyTheDifference(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := open(t, b, b.Topic(t, 3, compact))
		const old = `{"rate":1.5,"by":"ops"}`
		c.put("small", old, "large", old, "lost", old, "typed", old, "same", old, "gone", old, "spaced", old, "other", old)
		change := c.preview(changes.Request{}, `
			new, {"rate":0}
			spaced, {"rate": 1.5, "by": "ops"}
			small, {"rate":1.6,"by":"ops"}
			same, {"rate":9}
			gone,
			never,
			large, {"rate":150,"by":"ops"}
			lost, {"rate":1.5}
			typed, {"rate":"1.5","by":"ops"}
			same, `+old)
		equal(t, "counts", change.Counts, changes.Counts{Added: 1, Changed: 5, Deleted: 1, Unchanged: 2, Repeated: 1, Retyped: 1, LostFields: 1, Records: 7})
		equal(t, "diff", c.rows(change, "all"), []string{
			"changed typed", "changed lost", "changed large", "changed small", "changed spaced",
			"deleted gone", "added new", "unchanged never", "unchanged same",
		})
		equal(t, "repeated keys", c.rows(change, "repeated"), []string{"unchanged same"})
		equal(t, "records after the preview", c.logged(), 8)

		equal(t, "written", c.apply(change).Written, 7)
		c.apply(change)
		equal(t, "records after applying twice", c.logged(), 15)
		equal(t, "state", c.state(), map[string]string{
			"new": `{"rate":0}`, "spaced": `{"rate": 1.5, "by": "ops"}`, "small": `{"rate":1.6,"by":"ops"}`, "same": old, "other": old,
			"large": `{"rate":150,"by":"ops"}`, "lost": `{"rate":1.5}`, "typed": `{"rate":"1.5","by":"ops"}`,
		})
	})
}

func TestHeadersStayUnlessTheFormatHasItsOwn(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 1, compact))
	b.Produce(t, c.topic, &kgo.Record{Key: []byte("a"), Value: []byte("1"), Headers: []kgo.RecordHeader{{Key: "by", Value: []byte("ops")}}})
	c.apply(c.preview(changes.Request{}, "a,2"))
	equal(t, "after a records file", c.copies(), []string{`"a"@0="2"[{"by" "ops"}]`})
	equal(t, "changed by headers alone", c.apply(c.preview(changes.Request{}, `{"key":"a","value":2}`)).Changed, 1)
	equal(t, "after JSON Lines", c.copies(), []string{`"a"@0="2"[]`})
}

func TestUnchangedKeysAreRenewedWhereRecordsExpire(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 1, "cleanup.policy=compact,delete", "retention.ms=86400000"))
	c.put("a", "1")
	change := c.apply(c.preview(changes.Request{}, "a,1"))
	equal(t, "counts", change.Counts, changes.Counts{Unchanged: 1, Renewed: 1, Records: 1})
	equal(t, "records", c.logged(), 2)
	equal(t, "records to undo", c.undo(change, "").Records, 0)
}

func TestBadFilesMakeNoChange(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 1, compact, "max.message.bytes=2000"))
	_, err := c.try(changes.Request{}, "a,1\nno separator\nb,2\nc,"+strings.Repeat("x", 3000))
	bad, ok := errors.AsType[*changes.BadFile](err)
	if !ok || len(bad.Lines) != 2 || bad.Lines[0].Line != 2 || bad.Lines[1].Line != 4 {
		t.Fatalf("got %v, want lines 2 and 4", err)
	}
	_, err = c.try(changes.Request{}, `{"key":null,"value":1}`)
	refused(t, err, problem.Unprocessable, "line 1")
	_, err = c.try(changes.Request{}, "# nothing\n")
	refused(t, err, problem.Unprocessable, "no records")
	_, err = c.try(changes.Request{Mode: "upsert"}, "a,1")
	refused(t, err, problem.Invalid, "upsert")
	list, err := c.List(c.ctx, c.cluster, changes.Query{Limit: 10})
	check(t, err)
	equal(t, "changes", len(list.Changes), 0)
}

func TestPlainLogIsAppendedTo(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := open(t, b, b.Topic(t, 1, "cleanup.policy=delete"))
		const file = `{"key":"order","value":"placed"}` + "\n" + `{"key":null,"value":1}` + "\n" + `{"key":"order","value":"paid"}`
		change := c.apply(c.preview(changes.Request{}, file))
		if change.Mode != changes.Append || !strings.Contains(change.NoDiff, "plain log") {
			t.Fatalf("got %+v, want an append", change)
		}
		var log []string
		for _, r := range b.Read(t, c.topic) {
			log = append(log, string(r.Key)+"="+string(r.Value))
		}
		equal(t, "log", log, []string{`order="placed"`, "=1", `order="paid"`})
		_, err := c.Undo(c.ctx, c.cluster, change.ID, "")
		refused(t, err, problem.Conflict, "cannot be undone")
		_, err = c.try(changes.Request{Mode: changes.Replace}, file)
		refused(t, err, problem.Unprocessable, "no state to replace")
	})
}

func TestTopicTooLargeForTheCacheIsAppendedTo(t *testing.T) {
	b := kafka.Fake(t)
	topic := b.Topic(t, 2, compact)
	file, want := numbered(3000, `"`+strings.Repeat("x", 1000)+`"`)
	roomy := open(t, b, topic)
	roomy.apply(roomy.preview(changes.Request{}, file))

	c := open(t, b, topic, func(s *setup) { s.cache = 1 << 20 })
	change := c.apply(c.preview(changes.Request{}, "a,1\na,2\nk00007,"))
	if change.Mode != changes.Append || !strings.Contains(change.NoDiff, "too large") || change.Records != 2 {
		t.Fatalf("got %+v, want an append of each key's last record", change)
	}
	want["a"] = "2"
	delete(want, "k00007")
	equal(t, "state", c.state(), want)
}

func TestChangesCanBeFoundUntilTheyAreCleanedUp(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		b := kafka.Fake(t)
		c := open(t, b, b.Topic(t, 1, compact), on(db))
		first := c.apply(c.preview(changes.Request{Title: "first"}, "a,secret\nb,1"))
		c.put("c", "1")
		c.apply(c.preview(changes.Request{Title: "second"}, "a,secret\nb,2"))
		c.preview(changes.Request{Title: "draft"}, "d,1")
		titles := func(q changes.Query) (titles []string) {
			for q.Limit = 2; ; {
				list, err := c.List(c.ctx, c.cluster, q)
				check(t, err)
				for _, change := range list.Changes {
					titles = append(titles, change.Title)
				}
				if q.After = list.Next; list.Next == 0 {
					return titles
				}
			}
		}
		writers := func() (titles []string) {
			found, err := c.WrittenBy(c.ctx, c.cluster, c.topic, []kafkacore.Record{{Offset: 0}, {Offset: 1}, {Offset: 2}, {Offset: 3}, {Offset: 4}}...)
			check(t, err)
			for _, change := range found {
				if titles = append(titles, "-"); change != nil {
					titles[len(titles)-1] = change.Title
				}
			}
			return titles
		}
		equal(t, "all", titles(changes.Query{Topic: c.topic}), []string{"draft", "second", "first"})
		equal(t, "of another topic", titles(changes.Query{Topic: "other"}), []string{})
		equal(t, "of key a", titles(changes.Query{Key: format.Field{Data: []byte("a")}}), []string{"first"})
		equal(t, "writers", writers(), []string{"first", "first", "-", "second", "-"})
		log, err := audit.New(db).List(c.ctx, audit.Query{Action: "change.apply", Limit: 10}, func(audit.Entry) bool { return true })
		check(t, err)
		equal(t, "audit", []any{len(log.Entries), log.Entries[1].Actor, log.Entries[1].Outcome, log.Entries[1].Detail},
			[]any{2, "system:test", audit.OK, "change " + first.ID + ": 2 added, 0 changed, 0 deleted"})

		check(t, c.CleanUp(c.ctx, time.Now().Add(retention-time.Hour)))
		equal(t, "after 29 days", titles(changes.Query{}), []string{"second", "first"})
		equal(t, "diff after 29 days", c.rows(first, ""), []string{"added a", "added b"})

		check(t, c.CleanUp(c.ctx, time.Now().Add(retention+time.Hour)))
		equal(t, "after 31 days", titles(changes.Query{}), []string{"second", "first"})
		equal(t, "writers after 31 days", writers(), []string{"first", "first", "-", "second", "-"})
		_, err = c.Undo(c.ctx, c.cluster, first.ID, changes.Overwrite)
		refused(t, err, problem.Conflict, "cleaned up")
		var chunks int
		check(t, db.QueryRow(`SELECT COUNT(*) FROM journal_chunks`).Scan(&chunks))
		equal(t, "chunks", chunks, 0)
	})
}

func TestRightsFollowTheTopicOfTheChange(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 1, compact))
	change := c.apply(c.preview(changes.Request{}, "a,1"))
	editorElsewhere := auth.Grant{Role: auth.Editor, Topics: []string{"other"}}

	stranger := auth.With(t.Context(), &auth.Principal{Kind: auth.Person, Name: "ops", Grants: []auth.Grant{editorElsewhere}})
	_, err := c.Get(stranger, c.cluster, change.ID)
	refused(t, err, problem.Forbidden, "may not read")
	list, err := c.List(stranger, c.cluster, changes.Query{Limit: 10})
	check(t, err)
	equal(t, "listed", len(list.Changes), 0)

	c.ctx = auth.With(t.Context(), &auth.Principal{Kind: auth.Person, Name: "ops", Grants: []auth.Grant{editorElsewhere, {Role: auth.Viewer}}})
	_, err = c.Get(c.ctx, c.cluster, change.ID)
	check(t, err)
	_, err = c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{})
	refused(t, err, problem.Forbidden, "write to")
	_, err = c.Undo(c.ctx, c.cluster, change.ID, "")
	refused(t, err, problem.Forbidden, "write to")
	_, err = c.try(changes.Request{}, "a,2")
	refused(t, err, problem.Forbidden, "write to")
}
