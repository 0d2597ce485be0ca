package logs

import (
	"slices"
	"testing"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

func FuzzCursor(f *testing.F) {
	var s Search
	f.Add(s.cursor(kafkacore.Offsets{0, missing, 1 << 40}))
	f.Fuzz(func(t *testing.T, cursor string) {
		offsets, err := s.parseCursor(cursor)
		if err != nil {
			if problem.Of(err).Kind == problem.Internal {
				t.Fatal(err)
			}
			return
		}
		if again, err := s.parseCursor(s.cursor(offsets)); err != nil || !slices.Equal(again, offsets) || slices.Min(offsets) < missing {
			t.Fatalf("%v comes back as %v, %v", offsets, again, err)
		}
	})
}
