package kafkacore

import (
	"encoding/binary"
	"hash/crc32"
)

// AnyPartition, as a record's partition, leaves the choice to the producer.
const AnyPartition int32 = -1

// Partitioner picks the partition of a key, from 0 to partitions-1.
type Partitioner func(key []byte, partitions int) int32

// Murmur2 places keys as the Java client does.
func Murmur2(key []byte, partitions int) int32 {
	const seed, factor = 0x9747b28c, 0x5bd1e995
	hash := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		word := binary.LittleEndian.Uint32(key) * factor
		hash = hash*factor ^ (word^word>>24)*factor
	}
	if len(key) > 0 {
		for i, b := range key {
			hash ^= uint32(b) << (8 * i)
		}
		hash *= factor
	}
	hash = (hash ^ hash>>13) * factor
	return int32((hash ^ hash>>15) & 0x7fffffff % uint32(partitions))
}

// CRC32 places keys as librdkafka and the clients built on it do.
func CRC32(key []byte, partitions int) int32 {
	return int32(crc32.ChecksumIEEE(key) % uint32(partitions))
}
