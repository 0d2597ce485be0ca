package feeds

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// FuzzID seals its input as an id, or hardly any would get past the checksum.
func FuzzID(f *testing.F) {
	mark := kafkacore.Cursor{Position: kafkacore.Position{TopicID: kafkacore.TopicID{1}, Offsets: kafkacore.Offsets{0, 1 << 40}}, Starts: 7, CurrentAt: time.Unix(1767225600, 0)}
	plain, _ := base64.RawURLEncoding.DecodeString(string(appendID(nil, 42, []kafkacore.Cursor{mark, {}, mark})))
	f.Add(plain[:len(plain)-4])
	f.Fuzz(func(t *testing.T, content []byte) {
		parseID(string(content))
		sealed := binary.BigEndian.AppendUint32(slices.Clone(content), crc32.ChecksumIEEE(content))
		digest, marks, ok := parseID(base64.RawURLEncoding.EncodeToString(sealed))
		if !ok {
			return
		}
		if slices.ContainsFunc(marks, func(m kafkacore.Cursor) bool { return len(m.Offsets) > 0 && slices.Min(m.Offsets) < 0 }) {
			t.Fatalf("a negative offset in %+v", marks)
		}
		if digestAgain, again, ok := parseID(string(appendID(nil, digest, marks))); !ok || digestAgain != digest || !reflect.DeepEqual(again, marks) {
			t.Fatalf("%+v comes back as %+v", marks, again)
		}
	})
}
