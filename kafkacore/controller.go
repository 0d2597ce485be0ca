package kafkacore

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"net"
	"slices"

	"github.com/IBM/sarama"
)

const (
	describeQuorumKey = 55
	quorumTopic       = "__cluster_metadata"
)

// ActiveController returns the id of the node that leads the cluster, which
// need not be a broker. Under KRaft, Metadata names a random broker instead.
func (c *Cluster) ActiveController(ctx context.Context, meta *Metadata) (int32, error) {
	if len(meta.Brokers) == 0 {
		return -1, ErrUnavailable
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()

	// sarama has no DescribeQuorum, so it signs in on a socket that we then use ourselves.
	conn := &lentConnection{connection: connection{broker: sarama.NewBroker(meta.Brokers[0].Addr), conf: c.sarama}}
	conn.life, conn.cut = context.WithCancel(c.life)
	defer conn.close()
	defer context.AfterFunc(ctx, conn.cut)()
	conf := c.SaramaConfig()
	conf.Net.Proxy.Enable, conf.Net.Proxy.Dialer, conf.Net.TLS.Enable, conf.Net.TLS.Config = true, conn, false, nil
	if err := conn.broker.Open(conf); err != nil {
		return -1, classify(err)
	}
	versions, err := conn.broker.ApiVersions(&sarama.ApiVersionsRequest{})
	if err != nil {
		return -1, classify(err)
	}
	if !slices.ContainsFunc(versions.ApiKeys, func(k sarama.ApiVersionsResponseKey) bool { return k.ApiKey == describeQuorumKey }) {
		return meta.Controller, nil // ZooKeeper mode, where metadata tells the truth
	}
	leader, err := quorumLeader(conn.socket)
	if err != nil {
		return -1, classify(fmt.Errorf("describe quorum: %w", err))
	}
	return leader, nil
}

// lentConnection adds TLS itself, so that it holds the socket on which Kafka's protocol is spoken.
type lentConnection struct {
	connection
	socket net.Conn
}

// Dial is called by sarama.
func (conn *lentConnection) Dial(network, addr string) (_ net.Conn, err error) {
	conn.socket, err = conn.connection.Dial(network, addr)
	if settings := conn.conf.Net.TLS; err == nil && settings.Enable {
		config := &tls.Config{}
		if settings.Config != nil {
			config = settings.Config.Clone()
		}
		if config.ServerName == "" {
			config.ServerName, _, _ = net.SplitHostPort(addr)
		}
		conn.socket = tls.Client(conn.socket, config)
	}
	return conn.socket, err
}

// quorumLeader speaks version 0 of DescribeQuorum, in whose answer the leader has a fixed place.
func quorumLeader(socket net.Conn) (int32, error) {
	request := slices.Concat(
		[]byte{0, describeQuorumKey, 0, 0, 0, 0, 0, 0, 0, 0, 0},    // key, version, correlation id, client id, tags
		[]byte{2, byte(len(quorumTopic) + 1)}, []byte(quorumTopic), // one topic
		[]byte{2, 0, 0, 0, 0, 0, 0, 0}, // partition 0, and the tags of each level
	)
	if _, err := socket.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)); err != nil {
		return 0, err
	}
	var head struct {
		_   [9]byte // size, correlation id, tags
		Err sarama.KError
	}
	var partition struct {
		_      [2 + len(quorumTopic) + 5]byte // the topic, and the partition's number
		Err    sarama.KError
		Leader int32
	}
	read := func(into any, code *sarama.KError) error {
		if err := binary.Read(socket, binary.BigEndian, into); err != nil {
			return err
		}
		return classify(*code)
	}
	if err := read(&head, &head.Err); err != nil {
		return 0, err
	}
	err := read(&partition, &partition.Err)
	return partition.Leader, err
}
