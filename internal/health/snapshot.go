package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Snapshot is a cluster as one poll found it. It is never changed once
// published. While the cluster is down it keeps the last brokers, topics and
// groups that were seen.
type Snapshot struct {
	Time      time.Time        `json:"time"`
	Status    kafkacore.Status `json:"status"` // empty until the first poll ends
	Reason    string           `json:"reason,omitempty"`
	Since     time.Time        `json:"since"` // when the status last changed
	ClusterID string           `json:"clusterId,omitempty"`
	// Controller is the id of the node that leads the cluster.
	Controller Count    `json:"controller"`
	Brokers    []Broker `json:"brokers"`
	Gaps       []Gap    `json:"unknown,omitempty"`

	Topics []Topic `json:"-"` // by name
	Groups []Group `json:"-"` // by name
	Faults []Fault `json:"-"` // the worst first

	samples []sample
	took    time.Duration
}

// Gap names something that could not be learned, or not in full.
type Gap struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// GroupsGap is the What of a gap in the list of groups.
const GroupsGap = "consumer groups"

// Lacks says why something is not known in full, or returns "".
func (s *Snapshot) Lacks(what string) string {
	if !s.Reachable() {
		return "no broker answers"
	}
	for _, gap := range s.Gaps {
		if gap.What == what {
			return gap.Why
		}
	}
	return ""
}

// BrokerState says whether a broker is at work.
type BrokerState string

// The states of a broker.
const (
	BrokerUp     BrokerState = "up"
	BrokerSilent BrokerState = "silent" // it does not answer us
	BrokerLost   BrokerState = "lost"   // it has left the cluster
)

// Broker is one server and its load.
type Broker struct {
	ID       int32       `json:"id"`
	Address  string      `json:"address"` // empty for a lost broker that we never saw
	Rack     string      `json:"rack,omitempty"`
	State    BrokerState `json:"state"`
	Leaders  int         `json:"leaders"`
	Replicas int         `json:"replicas"`
	// DiskUsed counts Kafka's logs; DiskTotal and DiskFree, the volumes that hold them.
	DiskUsed    Count    `json:"diskUsed"`
	DiskTotal   Count    `json:"diskTotal"`
	DiskFree    Count    `json:"diskFree"`
	FailedDisks []string `json:"failedDisks,omitempty"`
}

// Topic is one row of the topic list.
type Topic struct {
	Name              string `json:"name"`
	Internal          bool   `json:"internal"`
	Partitions        int    `json:"partitions"`
	ReplicationFactor int    `json:"replicationFactor"`
	Size              Count  `json:"size"` // bytes of one copy
	// Records counts offsets, so it includes what compaction has removed, and transaction markers.
	Records Count `json:"records"`
	Rate    Rate  `json:"rate"`
	// Partial says that some partitions are missing from Size, Records or Rate.
	Partial bool `json:"partial,omitempty"`
	// CleanupPolicy and RetentionMs are Kafka's values; both are empty while unknown.
	CleanupPolicy string `json:"cleanupPolicy,omitempty"`
	RetentionMs   string `json:"retentionMs,omitempty"`
	// Fault is the worst of its partitions' faults.
	Fault FaultKind `json:"fault,omitempty"`

	Trend Trend[Rate] `json:"-"`

	layout       kafkacore.Topic
	starts, ends kafkacore.Offsets
	sampled      kafkacore.Offsets // the ends at the last sample
}

// FaultKind says what is wrong with a partition.
type FaultKind string

// The kinds of fault. A partition has only its worst.
const (
	Offline         FaultKind = "offline"          // it has no leader
	Unreachable     FaultKind = "unreachable"      // its leader does not answer us
	BelowMinimum    FaultKind = "below-minimum"    // fewer replicas in sync than min.insync.replicas
	UnderReplicated FaultKind = "under-replicated" // a replica is out of sync
)

func (k FaultKind) rank() int {
	return slices.Index([]FaultKind{Offline, Unreachable, BelowMinimum, UnderReplicated}, k)
}

// Fault is one partition that is not well.
type Fault struct {
	Kind      FaultKind `json:"kind"`
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Leader    int32     `json:"leader"`
	Replicas  []int32   `json:"replicas"`
	InSync    []int32   `json:"inSync"`

	belowMinimum bool
}

// Well reports whether there is nothing to warn of.
func (s *Snapshot) Well() bool { return s.Status == kafkacore.StatusUp || s.Status == "" }

// Reachable reports whether a broker answered.
func (s *Snapshot) Reachable() bool { return s.Status != kafkacore.StatusDown && s.Status != "" }

// Topic finds a topic by name.
func (s *Snapshot) Topic(name string) (Topic, bool) {
	i, ok := slices.BinarySearchFunc(s.Topics, name, func(t Topic, name string) int { return cmp.Compare(t.Name, name) })
	if !ok {
		return Topic{}, false
	}
	return s.Topics[i], true
}

// Group finds a consumer group by name.
func (s *Snapshot) Group(name string) (Group, bool) {
	i, ok := slices.BinarySearchFunc(s.Groups, name, func(g Group, name string) int { return cmp.Compare(g.Name, name) })
	if !ok {
		return Group{}, false
	}
	return s.Groups[i], true
}
