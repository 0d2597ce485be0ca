package health

import (
	"math"
	"strconv"
	"time"
)

// Unknown is the value of a Count or Rate that Kafka did not give us.
const Unknown = -1

// Count is a number of bytes, records or replicas. Unknown is null in JSON.
type Count int64

// Known reports whether c is a number.
func (c Count) Known() bool { return c >= 0 }

// MarshalJSON writes the number, or null.
func (c Count) MarshalJSON() ([]byte, error) {
	if !c.Known() {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, int64(c), 10), nil
}

// plus adds what is known: the sum is Unknown only if both are.
func plus[N Count | Rate](a, b N) N {
	if a < 0 || b < 0 {
		return max(a, b)
	}
	return a + b
}

// between counts the offsets from one up to another, either of which may be -1.
func between(from, to int64) Count {
	if from < 0 || to < 0 {
		return Unknown
	}
	return Count(max(0, to-from))
}

// Rate is records a second. Unknown is null in JSON.
type Rate float64

// Known reports whether r is a number.
func (r Rate) Known() bool { return r >= 0 }

// MarshalJSON writes the number to two decimals, or null.
func (r Rate) MarshalJSON() ([]byte, error) {
	if !r.Known() {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, math.Round(float64(r)*100)/100, 'f', -1, 64), nil
}

const (
	historyLength   = 180 // samples: a quarter of an hour
	partitionLength = 24  // there are many more partitions than topics
)

// Trend holds a figure's last samples, oldest first. It ends at the snapshot's
// last sample and leaves out leading zeros, so what is idle costs no memory.
//
// Snapshots share a trend's array. That is safe because only the newest is ever extended.
type Trend[N Count | Rate] []N

func (t Trend[N]) extend(sample N, length int) Trend[N] {
	t = t[max(0, len(t)+1-length):]
	for len(t) > 0 && t[0] == 0 {
		t = t[1:]
	}
	if len(t) == 0 && sample == 0 {
		return nil
	}
	return append(t, sample)
}

// charted is a lag as a trend holds it: unknown if a part did not answer, and zero without a commit.
func charted(lag Count, partial bool) Count {
	if partial {
		return Unknown
	}
	return max(0, lag)
}

// addTo adds the samples to sum, with both ends aligned. An unknown sample makes
// the sum unknown, since a chart would show what is missing as a drop.
func (t Trend[N]) addTo(sum []N) {
	for i := 1; i <= min(len(t), len(sum)); i++ {
		if total, n := &sum[len(sum)-i], t[len(t)-i]; *total < 0 || n < 0 {
			*total = Unknown
		} else {
			*total += n
		}
	}
}

// recent returns the last samples of the sum of some trends: as many as a partition keeps, if there are so many.
func recent[N Count | Rate](s *Snapshot, trends ...Trend[N]) []N {
	sum := baseline[N](s.samples[max(0, len(s.samples)-partitionLength):])
	for _, t := range trends {
		t.addTo(sum)
	}
	return sum
}

// RecentRate returns a topic's rate over the last two minutes.
func (s *Snapshot) RecentRate(t Topic) []Rate { return recent(s, t.Trend) }

// RecentLag returns a group's lag over the last two minutes.
func (s *Snapshot) RecentLag(g Group) []Count {
	var trends []Trend[Count]
	for _, t := range g.Topics {
		trends = append(trends, t.Trend)
	}
	return recent(s, trends...)
}

// RecentPartitionLag returns a group's lag in one partition over the last two minutes.
func (s *Snapshot) RecentPartitionLag(p GroupPartition) []Count { return recent(s, p.Trend) }

// sample is one moment at which trends were extended.
type sample struct {
	time  time.Time
	down  bool
	first bool // it follows none that could be measured, so it has no rate
}
