package logs

import (
	"context"
	"errors"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const tailInterval = 500 * time.Millisecond

// News is what was written between two looks at a log.
type News struct {
	Records []kafkacore.Record // the newest first, and a page at most
	// Skipped is true if more may have been written than Records holds.
	Skipped bool
	Older   string // the After of the page below Records
	Cursor  string // where to take the tail up again
	Missing []int  // as in Search; their records follow once they are back
	Stalled error  // why the log could not be read this time
}

// Tail reports, twice a second, what a newest-first query finds past a cursor.
// It reads backwards from the end, so it never falls behind a busy topic.
func Tail(ctx context.Context, kafka *kafkacore.Cluster, q Query, cursor string, report func(News)) error {
	for {
		news, err := look(ctx, kafka, q, cursor)
		if errors.Is(err, kafkacore.ErrUnavailable) {
			news = News{Cursor: cursor, Stalled: err}
		} else if err != nil {
			return err
		}
		report(news)
		cursor = news.Cursor
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(tailInterval):
		}
	}
}

func look(ctx context.Context, kafka *kafkacore.Cluster, q Query, cursor string) (news News, err error) {
	s, err := Open(ctx, kafka, q)
	if err != nil {
		return news, err
	}
	ends := s.position()
	seen := ends
	if cursor != "" {
		if seen, err = s.parseCursor(cursor); err != nil {
			return news, err
		}
	}
	for _, id := range s.Missing {
		ends[id] = seen.At(id)
	}
	for _, p := range s.partitions {
		if p.notBefore(seen.At(p.id)); seen.At(p.id) == missing {
			p.notBefore(p.unread.To)
		}
	}
	news.Missing = s.Missing
	news.Records, err = s.Page(ctx)
	news.Skipped, news.Older, news.Cursor = s.Next() != "", s.Cursor(), s.cursor(ends)
	return news, err
}
