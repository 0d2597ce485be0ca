package worker

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// maxCheckpointBits keeps a checkpoint within Kafka's default offset.metadata.max.bytes.
const maxCheckpointBits = 16 << 10

// checkpoint is a partition's progress: the offset to commit, and which later
// records are finished too. Those travel in the commit's metadata, so that the
// partition's next owner does not repeat them.
type checkpoint struct {
	offset int64
	done   []byte // bit i stands for offset+i
}

func (c checkpoint) has(offset int64) bool {
	i := offset - c.offset
	return i >= 0 && i/8 < int64(len(c.done)) && c.done[i/8]&(1<<(i%8)) != 0
}

// set marks an offset as finished. One that is too far ahead is left to be repeated.
func (c *checkpoint) set(offset int64) {
	if i := offset - c.offset; i < maxCheckpointBits {
		c.done = append(c.done, make([]byte, max(0, int(i/8)+1-len(c.done)))...)
		c.done[i/8] |= 1 << (i % 8)
	}
}

// logID tells a topic from an earlier one of the same name.
type logID struct{ cluster, topic string }

func (c checkpoint) metadata(log logID) string {
	return fmt.Sprintf("tidemark:%s:%d:%s:%s", log.cluster, c.offset, log.topic, base64.RawStdEncoding.EncodeToString(c.done))
}

// parseCheckpoint reads a commit. It trusts the metadata only if a worker wrote
// it for this offset in this cluster, and starts over if that was for a topic
// that has been recreated since.
func parseCheckpoint(offset int64, metadata string, log logID) checkpoint {
	rest, ours := strings.CutPrefix(metadata, fmt.Sprintf("tidemark:%s:%d:", log.cluster, offset))
	topic, bits, _ := strings.Cut(rest, ":")
	done, err := base64.RawStdEncoding.DecodeString(bits)
	switch {
	case !ours || err != nil:
		return checkpoint{offset: offset}
	case topic != log.topic:
		return checkpoint{}
	}
	return checkpoint{offset, done}
}
