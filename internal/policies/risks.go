package policies

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Records counts a topic's offsets. Compaction and transactions leave gaps, so
// it holds at most that many records. Given a time, it counts only older ones.
func (m Manager) Records(ctx context.Context, topic string, before time.Time) (int64, error) {
	mark := kafkacore.HighWatermark
	if !before.IsZero() {
		mark = kafkacore.FirstSince(before)
	}
	start, startErr := m.Cluster.Kafka.Offsets(ctx, topic, kafkacore.LogStart)
	end, err := m.Cluster.Kafka.Offsets(ctx, topic, mark)
	return start.Until(end), cmp.Or(startErr, err)
}

// stockRetention stands in for a broker that will not tell its defaults.
var stockRetention = kafkacore.Policy{
	kafkacore.CleanupPolicy: {Value: "delete"}, kafkacore.RetentionMs: {Value: "604800000"},
	kafkacore.RetentionBytes: {Value: "-1"}, kafkacore.DeleteRetentionMs: {Value: "86400000"},
}

// risks says, a sentence each, how a change to a topic's policy can destroy data.
func (m Manager) risks(ctx context.Context, topic string, before kafkacore.Policy, change kafkacore.PolicyChange) (risks []string) {
	add := func(format string, args ...any) { risks = append(risks, fmt.Sprintf(format, args...)) }
	after := maps.Clone(before)
	for name, value := range change {
		if value != nil {
			after[name] = kafkacore.Setting{Value: *value}
		} else if _, decides := stockRetention[name]; !decides {
			delete(after, name)
		} else if defaults, err := m.Cluster.Kafka.DefaultRetention(ctx); err == nil {
			after[name] = defaults[name]
		} else {
			after[name] = stockRetention[name]
			add("The broker's default for %s cannot be read, and may keep less.", name)
		}
	}
	// A limit is new if it is lower, or did not apply before.
	tightened := func(name string) bool {
		return after.Deletes() && after.Int(name) >= 0 && (!before.Deletes() || before.Int(name) < 0 || after.Int(name) < before.Int(name))
	}
	lowered := func(name string) bool { return before.Compacts() && max(after.Int(name), 0) < before.Int(name) }
	turnedOn := func(name string) bool { return isTrue(after[name]) && !isTrue(before[name]) }

	if before.Compacts() && !after.Compacts() {
		add("The topic stops being a table: a key's latest value is no longer kept for its own sake.")
	}
	if !before.Deletes() && after.Deletes() {
		add("Retention starts to apply, to a key's only record too.")
	}
	if tightened(kafkacore.RetentionMs) {
		cutoff := time.UnixMilli(time.Now().UnixMilli() - after.Int(kafkacore.RetentionMs))
		add("Records older than %s will be deleted%s.", humanOf(after, kafkacore.RetentionMs), m.olderNow(ctx, topic, cutoff))
	}
	if tightened(kafkacore.RetentionBytes) {
		add("Each partition's oldest records will be deleted once it holds more than %s.", humanOf(after, kafkacore.RetentionBytes))
	}
	if !before.Compacts() && after.Compacts() {
		if held, err := m.Records(ctx, topic, time.Time{}); held > 0 || err != nil {
			add("Compaction will delete all but the latest record of each key, and every record without a key.")
		}
	}
	if after.Compacts() && lowered(kafkacore.DeleteRetentionMs) {
		add("Tombstones will go after %s, so a reader that is away for longer keeps deleted keys.", humanOf(after, kafkacore.DeleteRetentionMs))
	}
	if after.Compacts() && lowered("min.compaction.lag.ms") {
		add("Compaction may delete history that it now spares for %s.", humanOf(before, "min.compaction.lag.ms"))
	}
	if turnedOn("unclean.leader.election.enable") {
		add("A replica that is behind may become the leader, and the records that it lacks are then lost.")
	}
	if turnedOn("remote.log.delete.on.disable") {
		add("Records in remote storage will be deleted when it is turned off.")
	}
	return risks
}

func isTrue(s kafkacore.Setting) bool { return strings.EqualFold(s.Value, "true") }

// olderNow ends a sentence with how much of the topic is older than the cutoff.
func (m Manager) olderNow(ctx context.Context, topic string, cutoff time.Time) string {
	older, olderErr := m.Records(ctx, topic, cutoff)
	all, err := m.Records(ctx, topic, time.Time{})
	switch {
	case olderErr != nil || err != nil:
		return ""
	case older == 0:
		return "; none is that old yet"
	}
	return fmt.Sprintf(": up to %s of %s at once", humanize.Comma(older), humanize.Comma(all))
}
