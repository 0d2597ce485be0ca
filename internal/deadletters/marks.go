package deadletters

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidemark-kafka/tidemark/internal/store"
)

// spans holds runs of offsets, each as its first and last, by partition.
type spans map[int32][][2]int64

// add takes each partition's offsets in order.
func (s spans) add(partition int32, offset int64) {
	if runs := s[partition]; len(runs) > 0 && runs[len(runs)-1][1] == offset-1 {
		runs[len(runs)-1][1] = offset
	} else {
		s[partition] = append(runs, [2]int64{offset, offset})
	}
}

// marks says which change sent a letter back. A log cannot lose a record on
// request, so this is how a redriven letter leaves the list.
type marks map[int32][]mark // by first offset

type mark struct {
	first, last int64
	change      string
}

// change must be asked for each partition's offsets in order, and forgets the marks that it has passed.
func (m marks) change(partition int32, offset int64) string {
	for len(m[partition]) > 0 && m[partition][0].last < offset {
		m[partition] = m[partition][1:]
	}
	if next := m[partition]; len(next) > 0 && next[0].first <= offset {
		return next[0].change
	}
	return ""
}

func (s Service) redriven(ctx context.Context, cluster, topic, topicID string) (marks, error) {
	type row struct {
		change  string
		letters spans
	}
	rows, err := store.All(ctx, s.DB, func(r *row) []any { return []any{&r.change, store.JSON(&r.letters)} }, `
		SELECT r.change_id, r.letters FROM redrives r JOIN changes c ON c.id = r.change_id
		WHERE r.cluster = $1 AND r.topic = $2 AND r.topic_id = $3 AND c.status IN ('applying', 'applied')`, cluster, topic, topicID)
	all := marks{}
	for _, r := range rows {
		for partition, runs := range r.letters {
			for _, run := range runs {
				all[partition] = append(all[partition], mark{run[0], run[1], r.change})
			}
		}
	}
	for _, list := range all {
		slices.SortFunc(list, func(a, b mark) int { return cmp.Compare(a.first, b.first) })
	}
	return all, err
}

func (s Service) remember(ctx context.Context, change, cluster, topic, topicID string, letters spans) error {
	_, err := s.DB.ExecContext(ctx, `INSERT INTO redrives (change_id, cluster, topic, topic_id, letters) VALUES ($1, $2, $3, $4, $5)`,
		change, cluster, topic, topicID, store.JSON(&letters))
	return err
}
