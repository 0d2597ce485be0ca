package demo

import (
	"fmt"
	"io/fs"
	"net"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kfake"
)

// cleanAbove is the size of the broker's folder from which it is cleaned at start.
const cleanAbove = 32 << 20

// StartBroker runs the embedded broker on addr, with its data in dir.
func StartBroker(addr, dir string) (*kfake.Cluster, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --kafka-listen", err)
	}
	broker, err := kfake.NewCluster(
		kfake.NumBrokers(1), kfake.ClusterID("tidemark-demo"), kfake.DataDir(dir),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return listener, nil }),
		// Left to itself, this broker expires even compacted topics.
		kfake.BrokerConfigs(map[string]string{"log.retention.ms": "-1"}),
	)
	if err != nil {
		return nil, fmt.Errorf("the demo's broker: %w; delete %s to start afresh", err, dir)
	}
	// The broker cleans its logs every hour, which short runs never reach.
	if folderSize(dir) > cleanAbove {
		broker.Compact()
	}
	return broker, nil
}

func folderSize(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
