package changes

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/format"
)

// Query selects changes. Its zero fields select all.
type Query struct {
	Topic  string
	Status Status
	// Started leaves out previews.
	Started bool
	// Key, if it has data, selects the changes that add, change or delete it,
	// among those whose journal is still kept.
	Key   format.Field
	After int64 // an earlier page's Next
	Limit int
}

// List is a page of changes, newest first.
type List struct {
	Changes []Change `json:"changes"`
	Next    int64    `json:"next,omitempty,string"`
}

// List returns the changes of the topics that the caller may read.
func (s *Service) List(ctx context.Context, cluster *clusters.Cluster, q Query) (List, error) {
	list := List{Changes: []Change{}}
	if err := auth.From(ctx).Check(auth.Read, cluster.Name, q.Topic); err != nil {
		return list, err
	}
	where, args := "WHERE number < $1 AND cluster = $2", []any{cmp.Or(q.After, math.MaxInt64), cluster.Name}
	for column, value := range map[string]string{"topic": q.Topic, "status": string(q.Status)} {
		if value != "" {
			args = append(args, printable(value))
			where += fmt.Sprintf(" AND %s = $%d", column, len(args))
		}
	}
	if q.Started {
		where += " AND turn IS NOT NULL"
	}
	for {
		found, err := s.find(ctx, where+" ORDER BY number DESC LIMIT 200", args...)
		if err != nil || len(found) == 0 {
			return list, err
		}
		for _, c := range found {
			args[0] = c.number
			wanted := auth.From(ctx).Can(auth.Read, cluster.Name, c.Topic)
			if wanted && q.Key.Data != nil {
				if wanted, err = s.touches(ctx, cluster, &c, q.Key); err != nil {
					return list, err
				}
			}
			if !wanted {
				continue
			}
			if len(list.Changes) == q.Limit {
				list.Next = list.Changes[q.Limit-1].number
				return list, nil
			}
			list.Changes = append(list.Changes, c)
		}
	}
}

func (s *Service) touches(ctx context.Context, cluster *clusters.Cluster, c *Change, field format.Field) (found bool, err error) {
	key, unfit := newLens(ctx, cluster, c.Topic).EncodeKey(field)
	if unfit != nil || c.checkJournal() != nil {
		return false, nil
	}
	var likely []item
	hash := keyHash(key)
	for it, err := range s.index(ctx, c) {
		if err != nil {
			return false, err
		}
		if it.kind >= Skipped {
			break
		}
		if it.keyHash == hash {
			likely = append(likely, *it)
		}
	}
	err = s.pick(ctx, c, likely, func(_ int, e *entry) { found = found || bytes.Equal(e.key, key) })
	return found, err
}
