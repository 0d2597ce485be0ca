// Package deadletters reads a topic as dead letters, and sends them back to
// their original topics as changes, which are previewed and audited.
package deadletters

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

// maxCauses bounds the summary, since any producer can invent original topics.
const maxCauses = 50

// Service needs no more than its fields.
type Service struct {
	DB      *store.DB
	Changes *changes.Service
}

// Selection picks dead letters. Its zero fields match all.
type Selection struct {
	Topic  string
	Filter *filter.Filter
	Origin string
	Status int // -1 for failures without a status
	// Redriven picks the letters that have been sent back, in place of those that have not.
	Redriven bool
	// Only names letters by Letter.ID, whether sent back or not.
	Only []string
}

// Letter is one record of a dead-letter topic.
type Letter struct {
	worker.DeadLetter
	ID         string           `json:"id"` // partition:offset
	RedrivenBy string           `json:"redrivenBy,omitempty"`
	Record     kafkacore.Record `json:"-"`
}

// Cause counts the letters that failed alike.
type Cause struct {
	Origin string `json:"originalTopic"`
	Status int    `json:"status"` // -1 for none
	Count  int    `json:"count"`
}

func (l *Letter) cause() Cause { return Cause{Origin: l.Origin, Status: cmp.Or(l.Code, -1)} }

// Page is some of the letters that match, newest first.
type Page struct {
	Count   int      `json:"count"`
	Causes  []Cause  `json:"causes"` // the commonest first
	Letters []Letter `json:"-"`
	Next    string   `json:"next,omitempty"`
}

// List reads the whole topic and returns up to limit letters, after an earlier Page.Next.
func (s Service) List(ctx context.Context, c *clusters.Cluster, sel Selection, after string, limit int) (page Page, err error) {
	var last Letter
	if _, err := fmt.Sscanf(after, "%d:%d:%d", &last.Record.Timestamp, &last.Record.Partition, &last.Record.Offset); after != "" && err != nil {
		return page, problem.New(problem.Invalid, "after must be the next of an earlier answer")
	}
	newestFirst := func(a, b Letter) int {
		return cmp.Or(cmp.Compare(b.Record.Timestamp, a.Record.Timestamp), cmp.Compare(b.Record.Partition, a.Record.Partition), cmp.Compare(b.Record.Offset, a.Record.Offset))
	}
	keep := func(n int) {
		slices.SortFunc(page.Letters, newestFirst)
		page.Letters = page.Letters[:min(n, len(page.Letters))]
	}
	causes := map[Cause]int{}
	_, err = s.scan(ctx, c, sel, func(l Letter) bool {
		if page.Count++; len(causes) < maxCauses || causes[l.cause()] > 0 {
			causes[l.cause()]++
		}
		if after == "" || newestFirst(last, l) < 0 {
			page.Letters = append(page.Letters, l)
		}
		if len(page.Letters) > 2*limit {
			keep(limit + 1)
		}
		return true
	})
	more := len(page.Letters) > limit
	if keep(limit); more {
		r := page.Letters[limit-1].Record
		page.Next = fmt.Sprintf("%d:%d:%d", r.Timestamp, r.Partition, r.Offset)
	}
	for i := range page.Letters {
		page.Letters[i].ID = idOf(&page.Letters[i].Record)
	}
	page.Causes = slices.AppendSeq([]Cause{}, maps.Keys(causes))
	for i, cause := range page.Causes {
		page.Causes[i].Count = causes[cause]
	}
	slices.SortFunc(page.Causes, func(a, b Cause) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Origin, b.Origin), a.Status-b.Status)
	})
	return page, err
}

func idOf(r *kafkacore.Record) string { return fmt.Sprintf("%d:%d", r.Partition, r.Offset) }

// scan visits the letters that match, each partition in order, while visit
// returns true. It returns the topic's id.
func (s Service) scan(ctx context.Context, c *clusters.Cluster, sel Selection, visit func(Letter) bool) (topicID string, err error) {
	end, err := c.Kafka.Position(ctx, sel.Topic, kafkacore.LogEnd)
	if err != nil {
		return "", err
	}
	topicID = fmt.Sprintf("%x", end.TopicID)
	sent, err := s.redriven(ctx, c.Name, sel.Topic, topicID)
	if err != nil {
		return "", err
	}
	only := map[string]bool{}
	for _, id := range sel.Only {
		only[id] = true
	}
	for batch, err := range c.Kafka.Scan(ctx, sel.Topic, nil, end.Offsets) {
		if err = cmp.Or(err, sel.Filter.Err()); err != nil {
			return "", err
		}
		for _, r := range batch.Records {
			l := Letter{Record: r, RedrivenBy: sent.change(r.Partition, r.Offset)}
			if len(only) > 0 && !only[idOf(&r)] || len(only) == 0 && sel.Redriven != (l.RedrivenBy != "") {
				continue
			}
			l.DeadLetter = worker.ReadDeadLetter(r)
			matches := cmp.Or(sel.Origin, l.Origin) == l.Origin && cmp.Or(sel.Status, l.cause().Status) == l.cause().Status && sel.Filter.Match(&r)
			if matches && !visit(l) {
				return topicID, sel.Filter.Err()
			}
		}
	}
	return topicID, sel.Filter.Err()
}
