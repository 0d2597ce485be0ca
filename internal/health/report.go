package health

import (
	"cmp"
	"slices"
)

const (
	maxFaults = 200 // listed in a report; the counts cover all
	topLength = 5
)

// Visible reports whether a viewer may see a topic. nil stands for one who may see all.
type Visible func(topic string) bool

// Has reports whether the topic is visible.
func (v Visible) Has(topic string) bool { return v == nil || v(topic) }

// Report is a snapshot summed up over the topics that one viewer may see.
type Report struct {
	*Snapshot
	TopicCount     int `json:"topics"`
	PartitionCount int `json:"partitions"`
	GroupCount     int `json:"groups"`
	// These four count partitions. One partition may be in several.
	Offline         Count `json:"offline"`
	Unreachable     Count `json:"unreachable"`
	BelowMinimum    Count `json:"belowMinimum"`
	UnderReplicated Count `json:"underReplicated"`

	Faults  []Fault `json:"faults"`
	Rate    Rate    `json:"rate"`
	Lag     Count   `json:"lag"`
	History History `json:"history"`
	// Partial says that Rate and Lag leave out partitions that did not answer.
	Partial bool `json:"partial,omitempty"`

	FaultCount int     `json:"-"`
	Busiest    []Topic `json:"-"`
	Laggards   []Group `json:"-"`
}

// History holds the samples of the last quarter of an hour, as columns.
type History struct {
	Times []int64 `json:"times"` // milliseconds since the epoch
	Rate  []Rate  `json:"rate,omitempty"`
	Lag   []Count `json:"lag"`
}

// Report sums up the snapshot for one viewer.
func (s *Snapshot) Report(visible Visible) Report {
	r := Report{Snapshot: s, Faults: []Fault{}}
	rates := baseline[Rate](s.samples)
	for _, t := range s.Topics {
		if !visible.Has(t.Name) {
			continue
		}
		r.TopicCount++
		r.PartitionCount += t.Partitions
		r.Partial = r.Partial || t.Partial
		if t.Internal { // commits and transaction state are not the users' traffic
			continue
		}
		r.Rate = plus(r.Rate, t.Rate)
		if t.Trend.addTo(rates); t.Rate > 0 {
			r.Busiest = append(r.Busiest, t)
		}
	}
	groups := s.VisibleGroups(visible)
	for _, g := range groups {
		r.Partial = r.Partial || g.Partial
		if r.Lag = plus(r.Lag, g.Lag); g.Lag > 0 {
			r.Laggards = append(r.Laggards, g)
		}
	}
	r.GroupCount, r.History = len(groups), s.LagHistory(groups...)
	r.History.Rate = rates
	r.Busiest = top(r.Busiest, func(t Topic) Rate { return t.Rate })
	r.Laggards = top(r.Laggards, func(g Group) Count { return g.Lag })
	r.countFaults(visible)

	if !s.Reachable() {
		r.Offline, r.Unreachable, r.BelowMinimum, r.UnderReplicated, r.Lag = Unknown, Unknown, Unknown, Unknown, Unknown
	}
	if n := len(rates); n == 0 || !rates[n-1].Known() {
		r.Rate = Unknown
	}
	return r
}

func (r *Report) countFaults(visible Visible) {
	counts := map[FaultKind]Count{}
	for _, f := range r.Snapshot.Faults {
		if !visible.Has(f.Topic) {
			continue
		}
		counts[f.Kind]++
		if f.belowMinimum {
			r.BelowMinimum++
		}
		if f.Kind != Offline && len(f.InSync) < len(f.Replicas) {
			r.UnderReplicated++
		}
		if r.FaultCount++; r.FaultCount <= maxFaults {
			r.Faults = append(r.Faults, f)
		}
	}
	r.Offline, r.Unreachable = counts[Offline], counts[Unreachable]
}

func top[T any, N cmp.Ordered](items []T, size func(T) N) []T {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(size(b), size(a)) })
	return items[:min(len(items), topLength)]
}

// baseline has a zero for each sample, or Unknown where nothing could be measured.
func baseline[N Count | Rate](samples []sample) []N {
	_, isRate := any(N(0)).(Rate)
	values := make([]N, len(samples))
	for i, at := range samples {
		if at.down || isRate && at.first {
			values[i] = Unknown
		}
	}
	return values
}

// LagHistory adds up the lag of some groups at each sample.
func (s *Snapshot) LagHistory(groups ...Group) History {
	h := History{Times: make([]int64, len(s.samples)), Lag: baseline[Count](s.samples)}
	for i, at := range s.samples {
		h.Times[i] = at.time.UnixMilli()
	}
	for _, g := range groups {
		for _, t := range g.Topics {
			t.Trend.addTo(h.Lag)
		}
	}
	return h
}

// VisibleGroups returns the groups that a viewer may see, each cut down by [Group.Only].
func (s *Snapshot) VisibleGroups(visible Visible) []Group {
	groups := []Group{}
	for _, g := range s.Groups {
		if g, ok := g.Only(visible); ok {
			groups = append(groups, g)
		}
	}
	return groups
}

// Only cuts a group down to the visible topics and the members that read them.
// It reports false if there are none: such a group is not the viewer's to see.
func (g Group) Only(visible Visible) (Group, bool) {
	if visible == nil {
		return g, true
	}
	cut := Group{Name: g.Name, State: g.State, Assignor: g.Assignor, Lag: Unknown, Members: []Member{}}
	for _, t := range g.Topics {
		if visible(t.Name) {
			cut.add(t)
		}
	}
	for _, m := range g.Members {
		assigned := map[string][]int32{}
		for topic, partitions := range m.Assigned {
			if visible(topic) {
				assigned[topic] = partitions
			}
		}
		if len(assigned) > 0 || len(m.Assigned) == 0 {
			m.Assigned = assigned
			cut.Members = append(cut.Members, m)
		}
	}
	return cut, len(cut.Topics) > 0
}
