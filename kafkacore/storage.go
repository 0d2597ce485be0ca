package kafkacore

import (
	"cmp"
	"context"

	"github.com/IBM/sarama"
)

// Storage is what the brokers keep on disk.
type Storage struct {
	Disks map[int32][]Disk // by broker
	// Sizes holds the bytes of each partition's largest replica, by topic and partition.
	Sizes map[string]map[int32]int64
}

// Disk is one log directory of a broker.
type Disk struct {
	Path string
	Used int64 // by Kafka's logs
	// Total and Free describe the volume. They are 0 if the broker does not say, as before Kafka 3.3.
	Total, Free int64
	Failed      bool
}

// Storage asks each of the brokers once. What the others said is returned
// beside the error of one that failed.
func (c *Cluster) Storage(ctx context.Context, brokers []Broker) (Storage, error) {
	responses, errs := askEach(brokers, func(b Broker) (*sarama.DescribeLogDirsResponse, error) {
		response, err := ask(ctx, c, b.Addr, (*sarama.Broker).DescribeLogDirs, &sarama.DescribeLogDirsRequest{Version: 4})
		if err != nil {
			return nil, err
		}
		if response.ErrorCode == sarama.ErrNoError && len(response.LogDirs) == 0 {
			response.ErrorCode = sarama.ErrClusterAuthorizationFailed // how brokers before 3.2 say no
		}
		return response, classify(response.ErrorCode)
	})
	storage := Storage{Disks: map[int32][]Disk{}, Sizes: map[string]map[int32]int64{}}
	for i, response := range responses {
		if errs[i] != nil {
			continue
		}
		for _, dir := range response.LogDirs {
			disk := Disk{Path: dir.Path, Failed: dir.ErrorCode != sarama.ErrNoError}
			if 0 <= dir.UsableBytes && dir.UsableBytes <= dir.TotalBytes {
				disk.Total, disk.Free = dir.TotalBytes, dir.UsableBytes
			}
			for _, t := range dir.Topics {
				if storage.Sizes[t.Topic] == nil {
					storage.Sizes[t.Topic] = map[int32]int64{}
				}
				sizes := storage.Sizes[t.Topic]
				for _, p := range t.Partitions {
					disk.Used += p.Size
					sizes[p.PartitionID] = max(sizes[p.PartitionID], p.Size)
				}
			}
			storage.Disks[brokers[i].ID] = append(storage.Disks[brokers[i].ID], disk)
		}
	}
	return storage, cmp.Or(errs...)
}
