package changes

import (
	"bytes"
	"context"

	"github.com/zeebo/xxh3"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Edit is one key as a person wants it.
type Edit struct {
	Topic       string
	Key, Value  format.Field
	Headers     []kafkacore.Header
	KeepHeaders bool
}

// PreviewEdit previews setting one key, through the topic's format.
func (s *Service) PreviewEdit(ctx context.Context, cluster *clusters.Cluster, edit Edit) (*Change, error) {
	return s.preview(ctx, cluster, Request{Topic: edit.Topic}, func(d *draft) error {
		key, err := d.storedKey(edit.Key)
		if err != nil {
			return err
		}
		r, current, err := d.locate(ctx, key)
		if err != nil {
			return err
		}
		if r.Value, err = d.lens.EncodeValue(edit.Value, winningValue(current)); err != nil {
			return err
		}
		verb := "Add "
		if r.Headers = edit.Headers; len(current) > 0 {
			if verb = "Edit "; edit.KeepHeaders {
				r.Headers = current[0].Headers
			}
		}
		d.Title, d.ledger.Rules.KeepHeaders = d.title(verb, key), edit.KeepHeaders
		return d.put(&r)
	})
}

// PreviewDelete previews deleting keys. More than one needs the topic's name.
func (s *Service) PreviewDelete(ctx context.Context, cluster *clusters.Cluster, topic string, doomed [][]byte) (*Change, error) {
	req := Request{Topic: topic, Title: "Delete " + keys(len(doomed)), Guarded: len(doomed) > 1}
	return s.preview(ctx, cluster, req, func(d *draft) error {
		if len(doomed) == 0 {
			return problem.New(problem.Invalid, "select the keys to delete")
		}
		if len(doomed) == 1 {
			d.Title = d.title("Delete ", doomed[0])
		}
		for _, key := range doomed {
			r, _, err := d.locate(ctx, key)
			if err == nil {
				err = d.put(&r)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// locate returns a key's copies and a tombstone in its partition. It finds them
// in a topic that is too large for the cache too, by reading the log.
func (d *draft) locate(ctx context.Context, key []byte) (kafkacore.Record, []kafkacore.Record, error) {
	r := kafkacore.Record{Partition: kafkacore.AnyPartition, Key: key}
	found, err := query.Key(ctx, d.cluster, query.Selection{Topic: d.Topic}, key)
	if len(found.Copies) > 0 {
		r.Partition = found.Copies[0].Partition
	}
	return r, found.Copies, err
}

func (d *draft) title(verb string, key []byte) string {
	return printable(verb + d.lens.Key(key).String())
}

// storedKey encodes a key. One with a schema may be stored under an earlier id
// of it, and is then the same key only with those very bytes.
func (d *draft) storedKey(typed format.Field) ([]byte, error) {
	key, err := d.lens.EncodeKey(typed)
	if err != nil || d.state == nil || bytes.Equal(key, typed.Data) || typed.SchemaID != 0 {
		return key, err
	}
	decoded := d.lens.Key(key)
	if decoded.SchemaID == 0 || d.current(key) != nil {
		return key, nil
	}
	if d.keysByText == nil {
		d.keysByText = map[xxh3.Uint128][]byte{}
		for r := range d.state.Range(kafkacore.KeyRange{}) {
			if stored := d.lens.Key(r.Key); stored.SchemaID != 0 && stored.SchemaID != decoded.SchemaID {
				d.keysByText[xxh3.Hash128(stored.Data)] = r.Key
			}
		}
	}
	if stored, ok := d.keysByText[xxh3.Hash128(decoded.Data)]; ok {
		return stored, nil
	}
	return key, nil
}

// PreviewRepair previews the change that leaves a key in one partition: the
// copy that wins is written again, after a tombstone for each other. With a nil
// key, it repairs every key that needs it.
func (s *Service) PreviewRepair(ctx context.Context, cluster *clusters.Cluster, topic string, key []byte) (*Change, error) {
	return s.preview(ctx, cluster, Request{Topic: topic, Title: "Repair keys in several partitions", exact: true}, func(d *draft) error {
		contested := [][]byte{key}
		if key == nil {
			contested = d.state.Contested()
		} else {
			d.Title = d.title("Repair ", key)
		}
		for _, key := range contested {
			if current := d.current(key); len(current) > 1 {
				if err := d.add(&current[0], current); err != nil {
					return err
				}
			}
		}
		if len(d.out.index) == 0 {
			return problem.New(problem.Conflict, "there is nothing to repair: each key lives in one partition")
		}
		return nil
	})
}
