package deadletters

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

// One redrive is held in memory, and makes a change for each original topic.
const (
	maxRedriveBytes = 256 << 20
	letterUpkeep    = 256
	maxOrigins      = 50
)

// Redrive is the outcome of a preview. Nothing is written until its changes are applied.
type Redrive struct {
	Changes []*changes.Change `json:"changes"` // one for each original topic
	// Superseded counts the letters left out because their compacted topic has a newer state for the key.
	Superseded int `json:"superseded"`
	// NoOrigin counts the records left out because they name no original topic.
	NoOrigin int `json:"noOrigin"`
	// More says that not all letters fitted: apply these, and redrive again.
	More bool `json:"more"`
}

// Redrive previews sending the selected letters back. The caller must be
// allowed to write to each original topic.
func (s Service) Redrive(ctx context.Context, c *clusters.Cluster, sel Selection) (result Redrive, err error) {
	byOrigin, size := map[string][]kafkacore.Record{}, 0
	topicID, err := s.scan(ctx, c, sel, func(l Letter) bool {
		if l.Origin == "" {
			result.NoOrigin++
			return true
		}
		if result.More = size > maxRedriveBytes || len(byOrigin) == maxOrigins && byOrigin[l.Origin] == nil; !result.More {
			byOrigin[l.Origin] = append(byOrigin[l.Origin], l.Record.Clone())
			size += letterUpkeep + l.Record.Size()
		}
		return !result.More
	})
	if err != nil {
		return result, err
	}
	origins := slices.Sorted(maps.Keys(byOrigin))
	for _, origin := range origins {
		letters := byOrigin[origin]
		if err = auth.From(ctx).Check(auth.Write, c.Name, origin); err == nil {
			byOrigin[origin], err = withoutSuperseded(ctx, c.Kafka, origin, letters)
		}
		if err != nil {
			return result, fmt.Errorf("the letters from %.250q cannot go back: %w", origin, err)
		}
		result.Superseded += len(letters) - len(byOrigin[origin])
	}
	for _, origin := range origins {
		if len(byOrigin[origin]) > 0 {
			change, err := s.preview(ctx, c, sel.Topic, topicID, origin, byOrigin[origin])
			if err != nil {
				return result, err
			}
			result.Changes = append(result.Changes, change)
		}
	}
	switch {
	case len(result.Changes) > 0:
		return result, nil
	case result.Superseded > 0:
		return result, problem.New(problem.Unprocessable, "each of these keys has been written again in its compacted topic, and a redrive would bring back an old value")
	case result.NoOrigin > 0:
		return result, problem.New(problem.Unprocessable, "these records have no original-topic header, so there is nowhere to send them")
	}
	return result, problem.New(problem.Unprocessable, "no dead letter matches")
}

func (s Service) preview(ctx context.Context, c *clusters.Cluster, topic, topicID, origin string, letters []kafkacore.Record) (*changes.Change, error) {
	sent := spans{}
	for i, letter := range letters {
		sent.add(letter.Partition, letter.Offset)
		letters[i], _ = worker.Redrive(letter)
	}
	// Not a merge: that would skip a letter which is still its key's value.
	change, err := s.Changes.Preview(ctx, c, changes.Request{Topic: origin, Title: "Redrive from " + topic, Mode: changes.Append}, changes.Records(letters...))
	if err != nil {
		return nil, err
	}
	return change, s.remember(ctx, change.ID, c.Name, topic, topicID, sent)
}

// withoutSuperseded drops the letters that would set a key of a compacted topic back.
func withoutSuperseded(ctx context.Context, kafka *kafkacore.Cluster, origin string, letters []kafkacore.Record) ([]kafkacore.Record, error) {
	policy, err := kafka.Policy(ctx, origin)
	if err != nil || !policy.Compacts() {
		return letters, err
	}
	latest := map[string]*kafkacore.Record{}
	for _, letter := range letters {
		latest[string(letter.Key)] = nil
	}
	for batch, err := range kafka.Scan(ctx, origin, nil, nil) {
		if err != nil {
			return nil, err
		}
		for _, r := range batch.Records {
			if known, wanted := latest[string(r.Key)]; wanted && (known == nil || known.Partition == r.Partition || r.Outranks(known)) {
				latest[string(r.Key)] = new(r.Clone())
			}
		}
	}
	return slices.DeleteFunc(letters, func(letter kafkacore.Record) bool {
		current := latest[string(letter.Key)]
		if current == nil { // it expired or, where nothing expires, was deleted
			return !letter.Deleted() && !policy.Deletes()
		}
		return current.Deleted() != letter.Deleted() || !bytes.Equal(current.Value, letter.Value)
	}), nil
}
