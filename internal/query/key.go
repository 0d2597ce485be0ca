package query

import (
	"context"
	"errors"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// KeyState is what a topic holds for one key.
type KeyState struct {
	// Copies has the key's live record in each partition, its state first. It is empty for an absent key.
	Copies []kafkacore.Record
	Exact  bool // as in About
}

// Key looks a key up; of the selection, it uses the topic, time and patience.
// A topic that does not fit in the cache is scanned.
func Key(ctx context.Context, c *clusters.Cluster, sel Selection, key []byte) (KeyState, error) {
	table, release, err := Open(ctx, c, sel)
	if errors.Is(err, kafkacore.ErrTooLarge) {
		return scanForKey(ctx, c.Kafka, sel, key)
	}
	if err != nil {
		return KeyState{}, err
	}
	defer release()
	copies, about := table.Copies(key), about(table, sel)
	if !about.Status.Ready {
		return KeyState{}, replaying(about.Status)
	}
	return KeyState{copies, about.Exact}, nil
}

func scanForKey(ctx context.Context, kafka *kafkacore.Cluster, sel Selection, key []byte) (state KeyState, err error) {
	var cut kafkacore.Position
	if !sel.At.IsZero() {
		if cut, err = Cut(ctx, kafka, sel.Topic, sel.At); err != nil {
			return state, err
		}
	}
	table, err := kafkacore.ReadTable(ctx, kafka, sel.Topic, cut.Offsets, kafkacore.TableOptions{Keys: kafkacore.KeyRange{From: key, To: kafkacore.KeyAfter(key)}})
	if err != nil {
		return state, err
	}
	return KeyState{table.Copies(key), about(table, sel).Exact}, nil
}
