package changes

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/diff"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// syncTimeout bounds the wait for a replay, or for someone's open transaction.
const syncTimeout = 2 * time.Minute

// state is a topic's cache, which has seen all that was written before from.
type state struct {
	*kafkacore.Table
	from    kafkacore.Offsets
	release func()
}

func openState(ctx context.Context, cluster *clusters.Cluster, topic string) (*state, error) {
	table, release, err := cluster.Tables.Acquire(ctx, cluster.Kafka, topic)
	if err != nil {
		return nil, err
	}
	st := &state{Table: table, release: release}
	if err := st.catchUp(ctx); err != nil {
		release()
		return nil, cluster.Tables.Explain(err)
	}
	return st, nil
}

func (st *state) catchUp(ctx context.Context) (err error) {
	limited, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if err = st.Wait(limited); err == nil {
		st.from, err = st.Sync(limited)
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return problem.New(problem.Unavailable, "the topic is still being read, or a transaction on it is still open: try again")
	}
	return err
}

// intact fails if the cache has started over, since it may then have lacked keys.
func (st *state) intact() error {
	if st != nil && !st.Status().Ready {
		return problem.New(problem.Unavailable, "the topic is being read anew: try again")
	}
	return nil
}

func topicID(topic kafkacore.Topic) string { return hex.EncodeToString(topic.ID[:]) }

// checkTopic refuses to carry a change over to another topic of the same name.
func (c *Change) checkTopic(topic kafkacore.Topic) error {
	if topicID(topic) != c.ledger.TopicID {
		return problem.New(problem.Conflict, "%s was deleted and created again after this change was previewed", c.Topic)
	}
	return nil
}

// lens compares a topic's values as the caller sees them.
type lens struct {
	*format.View
	scratch [2][]byte
}

func newLens(ctx context.Context, cluster *clusters.Cluster, topic string) *lens {
	return &lens{View: cluster.Formats.View(topic, format.Options{Decrypt: auth.From(ctx).Can(auth.Decrypt, cluster.Name, topic)})}
}

// plan is rules.plan, with what only the topic's format can tell.
func (l *lens) plan(r rules, e *entry, current []kafkacore.Record) {
	if to := &e.after[0]; l.Decrypts() && !r.Exact && len(current) > 0 && !to.Deleted() {
		// Encrypting the same text twice gives different bytes.
		if a, b := l.Editable(current[0].Value), l.Editable(to.Value); a.Encoding == b.Encoding && bytes.Equal(a.Data, b.Data) {
			to.Value = current[0].Value
		}
	}
	e.rank = 0
	if r.plan(e, current); e.kind == Changed {
		e.rank = diff.RankOf(l.json(0, current[0].Value), l.json(1, e.after[0].Value))
	}
}

// json is good until the next call with the same slot.
func (l *lens) json(slot int, value []byte) []byte {
	return diff.JSON(l.ValueIn(&l.scratch[slot], value))
}
