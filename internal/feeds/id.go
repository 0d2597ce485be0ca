package feeds

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// An id is, in URL-safe base64: a version, the query's digest, a mark for each
// topic and a checksum. A mark is the number of partitions and, unless that is
// 0, which means "start over", the topic's id, the digest of its log starts,
// the second at which it was last current, and the offsets.
const (
	idVersion = 1
	maxIDSize = 4096

	idFrameBytes  = 1 + 8 + 4
	idTopicBytes  = 2 + 16 + 8 + 5
	idOffsetBytes = 6 // holds offsets up to four trillion
)

// idFits reports whether the ids of a stream stay within maxIDSize.
func idFits(topics, partitions int) bool {
	return idFrameBytes+topics*idTopicBytes+partitions*idOffsetBytes <= base64.RawURLEncoding.DecodedLen(maxIDSize)
}

// StateID returns the id at which a stream of one topic, whatever its range
// and filter, sends what changes after the cursor.
func (h *Hub) StateID(topic string, at kafkacore.Cursor) string {
	if !idFits(1, len(at.Offsets)) {
		at.Offsets = nil
	}
	return string(appendID(nil, h.stateDigest(topic), []kafkacore.Cursor{at}))
}

func appendID(dst []byte, digest uint64, marks []kafkacore.Cursor) []byte {
	// The plain bytes go behind dst first, which spares an allocation for each write.
	start := len(dst)
	dst = binary.BigEndian.AppendUint64(append(dst, idVersion), digest)
	for i := range marks {
		m := &marks[i]
		if dst = binary.AppendUvarint(dst, uint64(len(m.Offsets))); len(m.Offsets) == 0 {
			continue
		}
		dst = binary.BigEndian.AppendUint64(append(dst, m.TopicID[:]...), m.Starts)
		dst = binary.AppendUvarint(dst, uint64(max(0, m.CurrentAt.Unix())))
		for _, offset := range m.Offsets {
			dst = binary.AppendUvarint(dst, uint64(offset))
		}
	}
	dst = binary.BigEndian.AppendUint32(dst, crc32.ChecksumIEEE(dst[start:]))
	plain := len(dst)
	dst = base64.RawURLEncoding.AppendEncode(dst, dst[start:plain])
	return append(dst[:start], dst[plain:]...)
}

func parseID(id string) (digest uint64, marks []kafkacore.Cursor, ok bool) {
	b, err := base64.RawURLEncoding.DecodeString(id)
	if err != nil || len(id) > maxIDSize || len(b) < idFrameBytes || b[0] != idVersion {
		return 0, nil, false
	}
	b, sum := b[:len(b)-4], binary.BigEndian.Uint32(b[len(b)-4:])
	ok = crc32.ChecksumIEEE(b) == sum
	digest, b = binary.BigEndian.Uint64(b[1:]), b[9:]
	number := func() int64 {
		n, size := binary.Uvarint(b)
		if ok = ok && size > 0 && n < 1<<62; !ok {
			return 0
		}
		b = b[size:]
		return int64(n)
	}
	for ok && len(b) > 0 {
		var m kafkacore.Cursor
		if partitions := number(); partitions > 0 {
			if int64(len(b)) < 24+partitions {
				return 0, nil, false
			}
			m.TopicID, m.Starts, b = kafkacore.TopicID(b), binary.BigEndian.Uint64(b[16:]), b[24:]
			m.CurrentAt = time.Unix(number(), 0)
			for range partitions {
				m.Offsets = append(m.Offsets, number())
			}
		}
		marks = append(marks, m)
	}
	return digest, marks, ok
}
