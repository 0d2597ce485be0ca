package changes

import (
	"context"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/logs"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// PreviewVersion previews giving a key the value and headers of one of its
// records again. A tombstone deletes the key.
func (s *Service) PreviewVersion(ctx context.Context, cluster *clusters.Cluster, topic string, partition, offset int64) (*Change, error) {
	version, err := logs.Record(ctx, cluster.Kafka, topic, partition, offset)
	if err != nil {
		return nil, err
	} else if version.Key == nil {
		return nil, problem.New(problem.Unprocessable, "this record has no key, so it is not a version of anything")
	}
	return s.preview(ctx, cluster, Request{Topic: topic}, func(d *draft) error {
		place, current, err := d.locate(ctx, version.Key)
		if err != nil {
			return err
		} else if len(current) > 0 {
			version.Partition = place.Partition
		}
		d.Title = d.title("Restore ", version.Key) + " to " + moment(version.Time())
		return d.put(&version)
	})
}

// PreviewRestore previews giving a topic the state that it had at a past time.
// Keys that it lacked then are deleted only if that state is exact: otherwise
// their old records may merely be gone.
func (s *Service) PreviewRestore(ctx context.Context, cluster *clusters.Cluster, topic string, at time.Time, atomic bool) (*Change, error) {
	if at.After(time.Now()) {
		return nil, problem.New(problem.Invalid, "%s is in the future", moment(at))
	}
	past, about, release, err := query.Freeze(ctx, cluster, query.Selection{Topic: topic, At: at, Patience: syncTimeout})
	if err != nil {
		return nil, err
	}
	defer release()
	req := Request{Topic: topic, Title: "Restore the topic to " + moment(at), Atomic: atomic}
	if about.Exact {
		req.Mode = Replace
	}
	return s.preview(ctx, cluster, req, func(d *draft) error {
		if d.state == nil {
			return problem.New(problem.Unprocessable, "there is no state to restore: %s", d.NoDiff)
		}
		for record := range past.All() {
			if err := d.put(&record); err != nil {
				return err
			}
		}
		if !about.Exact {
			d.Inexact = &Inexact{d.unnamedKeys()}
		}
		return nil
	})
}

// Inexact marks a restore from a state of which compaction or retention has removed records.
type Inexact struct {
	// Unknown counts the keys that are left alone, since what they held then is not known.
	Unknown int `json:"unknown"`
}

func (d *draft) unnamedKeys() (n int) {
	for record := range d.state.Range(kafkacore.KeyRange{}) {
		if _, named := d.latest[xxh3.Hash128(record.Key)]; !named {
			n++
		}
	}
	return n
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.999 MST") }
