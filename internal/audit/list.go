package audit

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

// Query selects entries. Empty fields select all.
type Query struct {
	Actor, Cluster, Topic, Outcome string
	Action                         string // a whole action, or its noun
	From, To                       time.Time
	After                          string // the Next of an earlier page
	Limit                          int
}

// Page is some entries, newest first.
type Page struct {
	Entries []Entry `json:"entries"`
	Next    string  `json:"next,omitempty"`
}

// List returns up to q.Limit matching entries that are visible to the caller.
func (l *Log) List(ctx context.Context, q Query, visible func(Entry) bool) (Page, error) {
	before := int64(math.MaxInt64)
	if q.After != "" {
		var err error
		if before, err = strconv.ParseInt(q.After, 10, 64); err != nil {
			return Page{}, problem.New(problem.Invalid, "after must be the next of an earlier page")
		}
	}
	page := Page{Entries: []Entry{}}
	for batch := q.Limit + 1; ; batch = max(batch, 2000) {
		entries, err := l.read(ctx, q, before, batch)
		if err != nil {
			return Page{}, err
		}
		for _, e := range entries {
			if before = e.ID; !visible(e) {
				continue
			}
			if len(page.Entries) == q.Limit {
				page.Next = strconv.FormatInt(e.ID+1, 10)
				return page, nil
			}
			page.Entries = append(page.Entries, e)
		}
		if len(entries) < batch {
			return page, nil
		}
	}
}

func (l *Log) read(ctx context.Context, q Query, before int64, limit int) ([]Entry, error) {
	where, args := "id < $2", []any{limit, before}
	and := func(wanted bool, condition string, arg any) {
		if wanted {
			args = append(args, arg)
			where += " AND " + fmt.Sprintf(condition, len(args))
		}
	}
	and(q.Actor != "", "actor = $%d", storable(q.Actor))
	and(q.Cluster != "", "cluster = $%d", storable(q.Cluster))
	and(q.Topic != "", "topic = $%d", storable(q.Topic))
	and(q.Outcome != "", "outcome = $%d", storable(q.Outcome))
	and(q.Action != "", "(action = $%[1]d OR action LIKE $%[1]d || '.%%')", storable(q.Action))
	and(!q.From.IsZero(), "at >= $%d", q.From.UnixMilli())
	and(!q.To.IsZero(), "at < $%d", q.To.UnixMilli())
	return store.All(ctx, l.db, func(e *Entry) []any {
		return []any{&e.ID, store.Time(&e.At), &e.Actor, &e.Address, &e.Action, &e.Cluster, &e.Topic, &e.Detail, &e.Outcome}
	}, `SELECT id, at, actor, address, action, cluster, topic, detail, outcome FROM audit WHERE `+where+` ORDER BY id DESC LIMIT $1`, args...)
}
