package feeds

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Query is what a client asks to be sent.
type Query struct {
	Cluster *clusters.Cluster
	Topics  []Topic // in order of name, so that ids do not depend on the URL's order
	// From is where log mode starts. Nil is state mode.
	From   *kafkacore.Mark
	Keys   kafkacore.KeyRange
	Text   string
	Filter string
	// MaxValue, unless 0, leaves out values of more bytes.
	MaxValue int
	LastID   string
}

// Topic is a topic, as the client may see it.
type Topic struct {
	Name string
	View *format.View
}

// digest differs for queries that cannot share an id.
func (h *Hub) digest(q *Query) uint64 {
	parts := []any{q.From == nil, string(q.Keys.From), q.Keys.To, q.Text, q.Filter, q.MaxValue}
	for _, t := range q.Topics {
		parts = append(parts, t.Name, t.View.ID())
	}
	return h.digestOf(parts...)
}

func (h *Hub) stateDigest(topic string) uint64 { return h.digestOf(topic) }

func (h *Hub) digestOf(parts ...any) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%#v", h.salt, parts))
	return binary.BigEndian.Uint64(sum[:])
}

// marks reads the client's id. Unusable, if not empty, says why it is of no use.
func (h *Hub) marks(q *Query) (marks []kafkacore.Cursor, unusable string) {
	digest, marks, ok := parseID(q.LastID)
	switch {
	case q.LastID == "":
	case !ok:
		unusable = "the id cannot be read"
	case len(marks) == len(q.Topics) && (digest == h.digest(q) || q.From == nil && digest == h.stateDigest(q.Topics[0].Name)):
		return marks, ""
	default:
		unusable = "the id belongs to another query"
	}
	return make([]kafkacore.Cursor, len(q.Topics)), unusable
}
