package groups

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Target says where a group should go on reading.
type Target struct {
	To     string    `json:"to"` // earliest, latest, time or offset
	Time   time.Time `json:"time"`
	Offset *int64    `json:"offset"`
	// Topic is empty for each topic of the group that the caller may see.
	Topic string `json:"topic"`
	// Partitions of Topic; none stands for all.
	Partitions []int32 `json:"partitions"`
}

// Plan is a previewed reset. Applying it commits these very offsets, however the topic has grown since.
type Plan struct {
	Moves []Move `json:"moves"`
	// Skipped counts the records that the group would never read; Reread, those it would read again.
	Skipped int64 `json:"skipped"`
	Reread  int64 `json:"reread"`
}

// Move is one partition's offset before and after. Before is nil without a commit.
type Move struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Before    *int64 `json:"before"`
	After     *int64 `json:"after"`
	End       int64  `json:"end"`
	// Clamped says that the offset asked for is outside the log, so After is the nearest inside it.
	Clamped bool `json:"clamped,omitempty"`
}

func (t Target) mark() (kafkacore.Mark, error) {
	var fault string
	switch {
	case len(t.Partitions) > 0 && t.Topic == "":
		fault = "choose the topic that these partitions belong to"
	case t.To == "time" && t.Time.IsZero():
		fault = "give the time to reset to"
	case t.To == "offset" && (t.Offset == nil || *t.Offset < 0):
		fault = "give the offset to reset to, 0 or more"
	case t.To == "earliest":
		return kafkacore.LogStart, nil
	case t.To == "time":
		return kafkacore.FirstSince(t.Time), nil
	case t.To == "latest":
		return kafkacore.LogEnd, nil // before open transactions, whose records may yet count
	case t.To == "offset":
		return kafkacore.HighWatermark, nil
	default:
		fault = fmt.Sprintf(`"to" is %q; it must be earliest, latest, time or offset`, t.To)
	}
	return kafkacore.Mark{}, problem.New(problem.Invalid, "%s", fault)
}

// Preview works out a reset and changes nothing.
func Preview(ctx context.Context, c *clusters.Cluster, name string, target Target) (Plan, error) {
	mark, err := target.mark()
	if err != nil {
		return Plan{}, err
	}
	g, err := Get(ctx, c, name)
	if err != nil {
		return Plan{}, err
	}
	if g.State == health.StateUnknown {
		return Plan{}, Idle(g)
	}
	topics := g.Topics
	if target.Topic != "" {
		topics = []health.GroupTopic{{Name: target.Topic}}
	}
	var plan Plan
	for _, t := range topics {
		if err := auth.From(ctx).Check(auth.Manage, c.Name, t.Name); err != nil {
			return Plan{}, err
		}
		bounds, err := offsets(ctx, c, t.Name, kafkacore.LogStart, mark, kafkacore.HighWatermark)
		if err != nil {
			return Plan{}, err
		}
		starts, marks, ends := bounds[0], bounds[1], bounds[2]
		for _, p := range target.Partitions {
			if p < 0 || int(p) >= len(marks) {
				return Plan{}, noPartition(t.Name, p)
			}
		}
		for p, after := range marks {
			if len(target.Partitions) > 0 && !slices.Contains(target.Partitions, int32(p)) {
				continue
			}
			move := Move{Topic: t.Name, Partition: int32(p), Before: committed(g, t.Name, int32(p)), After: &after, End: ends.At(p)}
			if target.To == "offset" {
				after = min(max(*target.Offset, starts.At(p)), move.End)
				move.Clamped = after != *target.Offset
			}
			if move.Before != nil {
				// Records before the log's start are gone, and so neither skipped nor read.
				from := min(max(*move.Before, starts.At(p)), move.End)
				plan.Skipped, plan.Reread = plan.Skipped+max(0, after-from), plan.Reread+max(0, from-after)
			}
			plan.Moves = append(plan.Moves, move)
		}
	}
	if len(plan.Moves) == 0 {
		return Plan{}, problem.New(problem.Invalid, "group %q has no offsets; choose a topic", name)
	}
	return plan, nil
}

// Apply commits a plan's offsets. It refuses, and writes nothing, if the group
// has members, has moved since the preview, or an offset is no longer in the log.
func Apply(ctx context.Context, c *clusters.Cluster, log *audit.Log, name string, plan Plan) (err error) {
	g, err := Get(ctx, c, name)
	if err != nil {
		return err
	}
	byTopic := map[string][]Move{}
	for _, move := range plan.Moves {
		if move.Topic == "" || move.After == nil {
			return problem.New(problem.Invalid, `each move needs a "topic" and an "after"`)
		}
		byTopic[move.Topic] = append(byTopic[move.Topic], move)
	}
	if len(byTopic) == 0 {
		return problem.New(problem.Invalid, `there are no "moves"; send those of a preview`)
	}
	record := func(topic string, err error) {
		detail := fmt.Sprintf("group %q", name)
		for _, move := range byTopic[topic] {
			detail += fmt.Sprintf(", partition %d from %s to %d", move.Partition, offsetText(move.Before), *move.After)
		}
		log.Record(ctx, audit.Entry{Action: "group.reset", Cluster: c.Name, Topic: topic, Detail: detail, Err: err})
	}
	commits := map[string]kafkacore.Offsets{}
	topics := slices.Sorted(maps.Keys(byTopic))
	for _, topic := range topics {
		if err = cmp.Or(auth.From(ctx).Check(auth.Manage, c.Name, topic), Idle(g)); err == nil {
			commits[topic], err = check(ctx, c, g, topic, byTopic[topic])
		}
		if err != nil {
			record(topic, err)
			return err
		}
	}
	err = c.Kafka.CommitOffsets(ctx, name, commits)
	for _, topic := range topics {
		record(topic, err)
	}
	c.Health.Refresh(ctx)
	return err
}

// check returns the offsets to commit in one topic.
func check(ctx context.Context, c *clusters.Cluster, g health.Group, topic string, moves []Move) (kafkacore.Offsets, error) {
	bounds, err := offsets(ctx, c, topic, kafkacore.LogStart, kafkacore.HighWatermark)
	if err != nil {
		return nil, err
	}
	starts, ends := bounds[0], bounds[1]
	commits := slices.Repeat(kafkacore.Offsets{-1}, len(starts))
	for _, move := range moves {
		p, after := int(move.Partition), *move.After
		if p < 0 || p >= len(starts) {
			return nil, noPartition(topic, move.Partition)
		}
		now := offsetText(committed(g, topic, move.Partition))
		switch {
		case now != offsetText(move.Before) && now != offsetText(move.After): // the second makes a repeat harmless
			return nil, problem.New(problem.Conflict, "partition %d of %q has moved from %s to %s since the preview; preview again", p, topic, offsetText(move.Before), now)
		case after < starts[p] || after > ends.At(p):
			return nil, problem.New(problem.Conflict, "partition %d of %q runs from offset %d to %d, so %d is not in it; preview again", p, topic, starts[p], ends.At(p), after)
		}
		commits[p] = after
	}
	return commits, nil
}

func offsets(ctx context.Context, c *clusters.Cluster, topic string, marks ...kafkacore.Mark) (found []kafkacore.Offsets, err error) {
	found = make([]kafkacore.Offsets, len(marks))
	for i, mark := range marks {
		if found[i], err = c.Kafka.Offsets(ctx, topic, mark); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func committed(g health.Group, topic string, partition int32) *int64 {
	t, _ := g.Topic(topic)
	if int(partition) >= len(t.Partitions) || !t.Partitions[partition].Committed.Known() {
		return nil
	}
	return new(int64(t.Partitions[partition].Committed))
}

func offsetText(offset *int64) string {
	if offset == nil {
		return "none"
	}
	return fmt.Sprint(*offset)
}

func noPartition(topic string, partition int32) error {
	return problem.New(problem.Invalid, "topic %q has no partition %d", topic, partition)
}
