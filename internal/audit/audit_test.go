package audit_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
)

func everything(audit.Entry) bool { return true }

func TestRecordAndSelect(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		log := audit.New(db)
		ended, cancel := context.WithCancel(audit.WithActor(t.Context(), "ops", "127.0.0.1"))
		cancel()
		log.Record(ended, audit.Entry{Action: "topic.create", Cluster: "prod", Topic: "rates", Detail: "a\x00\xff" + strings.Repeat("é", 5000)})
		log.Record(ended, audit.Entry{Action: "topic.delete", Cluster: "prod", Topic: "flags", Err: problem.New(problem.Forbidden, "no")})
		log.Record(ended, audit.Entry{Action: "change.apply", Cluster: "test", Topic: "rates", Err: errors.New("quotes a value")})
		log.Record(audit.WithActor(ended, "token:ci", ""), audit.Entry{Action: "policy.change", Err: problem.New(problem.Conflict, "no")})

		for _, c := range []struct {
			query audit.Query
			want  string
		}{
			{audit.Query{}, "policy.change refused,change.apply failed,topic.delete denied,topic.create ok"},
			{audit.Query{Action: "topic"}, "topic.delete denied,topic.create ok"},
			{audit.Query{Action: "topic.create", Actor: "ops"}, "topic.create ok"},
			{audit.Query{Topic: "rates", Cluster: "test"}, "change.apply failed"},
			{audit.Query{Outcome: "denied", From: time.Now().Add(-time.Hour)}, "topic.delete denied"},
			{audit.Query{To: time.Now().Add(-time.Hour)}, ""},
			{audit.Query{Actor: "' OR 1=1 --\x00"}, ""},
		} {
			c.query.Limit = 10
			page, err := log.List(t.Context(), c.query, everything)
			var got []string
			for _, e := range page.Entries {
				got = append(got, e.Action+" "+string(e.Outcome))
			}
			if err != nil || strings.Join(got, ",") != c.want {
				t.Errorf("%+v: got %v, %v; want %s", c.query, got, err, c.want)
			}
		}

		if err := log.Prune(t.Context(), time.Now().Add(time.Hour)); err != nil {
			t.Fatal(err)
		}
		if page, err := log.List(t.Context(), audit.Query{Limit: 10}, everything); err != nil || len(page.Entries) != 0 {
			t.Errorf("after pruning: %v, %v", page, err)
		}
	})
}

func TestPagesHoldEachVisibleEntryOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		log := audit.New(db)
		for i := range 30 {
			log.Record(t.Context(), audit.Entry{Action: "records.write", Topic: fmt.Sprint("t", i%5), Detail: fmt.Sprint(i)})
		}
		var got []string
		for q := (audit.Query{Limit: 2}); ; {
			page, err := log.List(t.Context(), q, func(e audit.Entry) bool { return e.Topic == "t0" })
			if err != nil || len(page.Entries) != 2 {
				t.Fatalf("page %v, %v", page, err)
			}
			got = append(got, page.Entries[0].Detail, page.Entries[1].Detail)
			if q.After = page.Next; q.After == "" {
				break
			}
		}
		if want := []string{"25", "20", "15", "10", "5", "0"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
