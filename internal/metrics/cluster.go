package metrics

import (
	"fmt"

	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Cluster adds a cluster's health, and its visible topics and groups. It leaves
// out a sum that lacks partitions, since an alert would take it for a drop.
func (s *Scrape) Cluster(name string, snapshot *health.Snapshot, visible health.Visible) {
	if snapshot.Status == "" {
		return
	}
	for _, status := range []kafkacore.Status{kafkacore.StatusUp, kafkacore.StatusDegraded, kafkacore.StatusDown} {
		Add(s, "cluster_status", "1 for the status that the cluster has.", Bit(snapshot.Status == status), "cluster", name, "status", string(status))
	}
	Add(s, "cluster_polled_timestamp_seconds", "When the cluster was last polled.", snapshot.Time.Unix(), "cluster", name)
	Add(s, "cluster_controller", "The id of the active controller.", snapshot.Controller, "cluster", name)
	report := snapshot.Report(visible)
	for kind, n := range map[health.FaultKind]health.Count{
		health.Offline: report.Offline, health.Unreachable: report.Unreachable,
		health.BelowMinimum: report.BelowMinimum, health.UnderReplicated: report.UnderReplicated,
	} {
		Add(s, "cluster_faulty_partitions", "Partitions with this fault.", n, "cluster", name, "fault", string(kind))
	}
	for _, b := range snapshot.Brokers {
		labels := []string{"cluster", name, "broker", fmt.Sprint(b.ID)}
		Add(s, "broker_up", "1 if the broker answers.", Bit(b.State == health.BrokerUp), labels...)
		Add(s, "broker_log_bytes", "The size of the broker's logs.", b.DiskUsed, labels...)
		Add(s, "broker_disk_bytes", "The size of the broker's volumes.", b.DiskTotal, labels...)
		Add(s, "broker_disk_free_bytes", "Free space on the broker's volumes.", b.DiskFree, labels...)
	}
	for _, t := range snapshot.Topics {
		if !visible.Has(t.Name) {
			continue
		}
		labels := []string{"cluster", name, "topic", t.Name}
		Add(s, "topic_partitions", "The topic's partitions.", t.Partitions, labels...)
		if !t.Partial {
			Add(s, "topic_size_bytes", "The size of one copy of the topic.", t.Size, labels...)
			Add(s, "topic_records", "Offsets from the start of the log to its end.", t.Records, labels...)
			Add(s, "topic_written_records_total", "The sum of the topic's end offsets.", t.Written(), labels...)
		}
	}
	for _, g := range snapshot.VisibleGroups(visible) {
		if g.State != health.StateUnknown {
			Add(s, "group_members", "The group's consumers.", len(g.Members), "cluster", name, "group", g.Name)
		}
		for _, t := range g.Topics {
			if !t.Partial {
				Add(s, "group_lag_records", "Offsets from the group's commits to the topic's end.", t.Lag, "cluster", name, "group", g.Name, "topic", t.Name)
			}
		}
	}
}
