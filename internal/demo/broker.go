package demo

import (
	"cmp"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"
)

// cleanAbove is the size of the broker's folder from which it is cleaned at start.
const cleanAbove = 32 << 20

// Broker is the embedded broker.
type Broker struct {
	*kfake.Cluster
	lock *flock.Flock
}

// Close stops the broker and frees its folder.
func (b *Broker) Close() {
	b.Cluster.Close()
	_ = b.lock.Close() // the end of the process frees it too
}

// StartBroker runs the embedded broker on addr, with its data in dir.
func StartBroker(addr, dir string) (*Broker, error) {
	// A second broker would write over the logs of the first.
	lock := flock.New(dir + ".lock")
	if free, err := lock.TryLock(); !free {
		return nil, cmp.Or(err, fmt.Errorf("a demo is already running in %s: stop it, or give this one its own --data-dir and --listen", filepath.Dir(dir)))
	}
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
	return &Broker{broker, lock}, nil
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
