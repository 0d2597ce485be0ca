package logs

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// missing is the offset of a partition that could not be reached.
const missing = -1

// A cursor is the direction of reading, the topic's id, and an offset for each partition.
func (s *Search) cursor(offsets kafkacore.Offsets) string {
	data := append([]byte{s.direction()}, s.topic.ID[:]...)
	for _, offset := range offsets {
		data = binary.AppendVarint(data, offset)
	}
	return base64.RawURLEncoding.EncodeToString(data)
}

func (s *Search) direction() byte {
	if s.OldestFirst {
		return '+'
	}
	return '-'
}

func (s *Search) parseCursor(cursor string) (offsets kafkacore.Offsets, err error) {
	unusable := problem.New(problem.Invalid, "after must be the next of an earlier answer, read in the same order")
	data, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(data) <= 1+len(s.topic.ID) || data[0] != s.direction() {
		return nil, unusable
	}
	data, same := bytes.CutPrefix(data[1:], s.topic.ID[:])
	if !same {
		return nil, problem.New(problem.Conflict, "this place is in another topic, or %s was deleted and created again: start over", s.Topic)
	}
	for len(data) > 0 {
		offset, size := binary.Varint(data)
		if size <= 0 || offset < missing {
			return nil, unusable
		}
		offsets, data = append(offsets, offset), data[size:]
	}
	return offsets, nil
}

func (s *Search) resume(cursor string) error {
	offsets, err := s.parseCursor(cursor)
	if err != nil {
		return err
	}
	set := (*partition).before
	if s.OldestFirst {
		set = (*partition).notBefore
	}
	s.narrow(func(_ int, p *partition) int64 { return offsets.At(p.id) }, set)
	return nil
}

// position divides what has been given out from what has not.
func (s *Search) position() kafkacore.Offsets {
	offsets := slices.Repeat(kafkacore.Offsets{missing}, len(s.topic.Partitions))
	for _, p := range s.partitions {
		switch {
		case len(p.found) > 0 && s.OldestFirst:
			offsets[p.id] = p.found[0].Offset
		case len(p.found) > 0:
			offsets[p.id] = p.found[0].Offset + 1
		case s.OldestFirst:
			offsets[p.id] = p.unread.From
		default:
			offsets[p.id] = p.unread.To
		}
	}
	return offsets
}

// Cursor returns the After of a search that goes on from here.
func (s *Search) Cursor() string { return s.cursor(s.position()) }

// Next is Cursor, or empty when no record is left.
func (s *Search) Next() string {
	if s.first() == nil {
		return ""
	}
	return s.Cursor()
}
