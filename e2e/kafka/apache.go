package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/java"
	"github.com/tidemark-kafka/tidemark/e2e/need"
)

// Artifacts are the Maven artifacts of the broker.
var Artifacts = []string{
	"org.apache.kafka:kafka_2.13:" + java.KafkaVersion,
	"org.apache.kafka:kafka-tools:" + java.KafkaVersion,
}

//go:embed Launch.java
var launcher []byte

// Options describe a private Apache Kafka cluster.
type Options struct {
	// Nodes is the number of brokers, 1 by default. Each is also a controller,
	// so most of them must run for leaders to move.
	Nodes int
	// Settings are broker settings that beat ours.
	Settings map[string]string
	// Listeners maps the names of further listeners to their security protocols.
	Listeners map[string]string
	// Format holds further options for kafka-storage format.
	Format []string
	// FullSpeed is for benchmarks: see [java.Program].
	FullSpeed bool
}

// Cluster is an Apache Kafka cluster that one test may break as it likes.
// It ends, and its data goes, when the process that started it does.
type Cluster struct {
	*Broker
	// Nodes holds the broker with id i+1 at index i.
	Nodes []*Node
}

// Start runs a private cluster until the test ends.
func Start(t testing.TB, opts Options) *Cluster {
	t.Helper()
	need.Java(t)
	c, err := Launch(opts)
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

// Launch is [Start] for programs that are not tests.
func Launch(opts Options) (*Cluster, error) {
	c := &Cluster{Broker: &Broker{Apache: true}}
	var voters []string
	for i := range max(opts.Nodes, 1) {
		n := &Node{ID: int32(i + 1), Addr: FreeAddr(), opts: opts}
		n.Listeners = map[string]string{"PLAINTEXT": n.Addr, "CONTROLLER": FreeAddr()}
		for name := range opts.Listeners {
			n.Listeners[name] = FreeAddr()
		}
		voters = append(voters, fmt.Sprintf("%d@%s", n.ID, n.Listeners["CONTROLLER"]))
		c.Nodes, c.Addrs = append(c.Nodes, n), append(c.Addrs, n.Addr)
	}
	id := base64.RawURLEncoding.EncodeToString([]byte(rand.Text()[:16]))
	var err error
	for _, n := range c.Nodes {
		n.clusterID = id
		if err == nil {
			err = n.configure(voters)
		}
		if err == nil {
			err = n.spawn()
		}
	}
	for _, n := range c.Nodes {
		if err == nil {
			err = n.await(len(c.Nodes))
		}
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close kills the brokers and removes their data.
func (c *Cluster) Close() {
	for _, n := range c.Nodes {
		if n.Kill(); n.relay != nil {
			_ = n.relay.Close()
		}
		_ = os.RemoveAll(n.dir)
	}
}

// Node is one broker of a private cluster.
type Node struct {
	ID   int32
	Addr string
	// Listeners maps each listener's name to its address.
	Listeners map[string]string

	opts      Options
	clusterID string
	dir       string
	relay     *relay
	process   *os.Process
	exited    context.Context
}

func (n *Node) configure(voters []string) (err error) {
	if n.dir, err = os.MkdirTemp("", "tidemark-kafka-"); err != nil {
		return err
	}
	var listeners, advertised, protocols []string
	for name, addr := range n.Listeners {
		listeners = append(listeners, name+"://"+addr)
		if name == Relayed {
			if n.relay, err = startRelay(addr); err != nil {
				return err
			}
			n.Listeners[name] = n.relay.Addr().String()
		}
		advertised = append(advertised, name+"://"+n.Listeners[name])
		protocols = append(protocols, name+":"+cmp.Or(n.opts.Listeners[name], "PLAINTEXT"))
	}
	replicas := strconv.Itoa(min(len(voters), 3))
	settings := map[string]string{
		"process.roles":                  "broker,controller",
		"node.id":                        fmt.Sprint(n.ID),
		"controller.quorum.voters":       strings.Join(voters, ","),
		"controller.listener.names":      "CONTROLLER",
		"listeners":                      strings.Join(listeners, ","),
		"advertised.listeners":           strings.Join(advertised, ","),
		"listener.security.protocol.map": strings.Join(protocols, ","),
		"log.dirs":                       filepath.ToSlash(n.DataDir()),

		"offsets.topic.replication.factor":         replicas,
		"offsets.topic.num.partitions":             "2",
		"transaction.state.log.replication.factor": replicas,
		"transaction.state.log.min.isr":            "1",
		"transaction.state.log.num.partitions":     "2",

		// Tests should not wait for housekeeping.
		"group.initial.rebalance.delay.ms": "0",
		"log.cleaner.backoff.ms":           "500",
		"log.cleaner.dedupe.buffer.size":   "16777216",
		"log.retention.check.interval.ms":  "1000",
		"log.initial.task.delay.ms":        "1000",
		"log.segment.delete.delay.ms":      "1000",
	}
	maps.Copy(settings, n.opts.Settings)
	var file strings.Builder
	for name, value := range settings {
		fmt.Fprintf(&file, "%s=%s\n", name, value)
	}
	return errors.Join(
		os.WriteFile(filepath.Join(n.dir, "server.properties"), []byte(file.String()), 0o600),
		os.WriteFile(filepath.Join(n.dir, "Launch.java"), launcher, 0o600))
}

func (n *Node) spawn() error {
	program := java.Program{Main: filepath.Join(n.dir, "Launch.java"), Artifacts: Artifacts, FullSpeed: n.opts.FullSpeed}
	cmd, err := program.Command(append([]string{n.dir, "--cluster-id=" + n.clusterID}, n.opts.Format...)...)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(n.dir, "log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	if _, err := cmd.StdinPipe(); err != nil { // held open: see Launch.java
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited, exit := context.WithCancel(context.Background())
	n.process, n.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait()
		exit()
	}()
	return nil
}

// await waits until n lists itself among at least so many live brokers.
func (n *Node) await(brokers int) error {
	ctx, cancel := context.WithTimeout(n.exited, 3*time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		client, err := kgo.NewClient(kgo.SeedBrokers(n.Addr), kgo.RequestRetries(0))
		if err != nil {
			return err
		}
		metadata, _ := kadm.NewClient(client).BrokerMetadata(ctx) // it fails until the broker is up
		client.Close()
		for _, broker := range metadata.Brokers {
			if broker.NodeID == n.ID && len(metadata.Brokers) >= brokers {
				return nil
			}
		}
	}
	log, _ := os.ReadFile(filepath.Join(n.dir, "log"))
	return fmt.Errorf("broker %d did not start:\n%s", n.ID, log)
}

// DataDir is the broker's log directory.
func (n *Node) DataDir() string { return filepath.Join(n.dir, "data") }

// Stop shuts the broker down in an orderly way and waits for its end.
func (n *Node) Stop() { n.end(syscall.SIGTERM) }

// Kill ends the broker at once.
func (n *Node) Kill() { n.end(os.Kill) }

func (n *Node) end(signal os.Signal) {
	if n.process != nil {
		_ = n.process.Signal(signal) // fails when it has ended already
		<-n.exited.Done()
	}
}

// Restart stops the broker if it runs, starts it on its old data and ports,
// and waits until it serves.
func (n *Node) Restart(t testing.TB) {
	t.Helper()
	n.Stop()
	check(t, n.spawn())
	check(t, n.await(1))
}

// Freeze suspends the broker: it keeps its sockets and answers nothing.
func (n *Node) Freeze(t testing.TB) { t.Helper(); n.signal(t, "STOP") }

// Thaw lets a frozen broker go on.
func (n *Node) Thaw(t testing.TB) { t.Helper(); n.signal(t, "CONT") }

func (n *Node) signal(t testing.TB, name string) {
	t.Helper()
	check(t, exec.Command(need.Program(t, "sh"), "-c", fmt.Sprintf("kill -%s %d", name, n.process.Pid)).Run())
}

// FreeAddr returns a loopback address that nothing listens on. Its port is
// below those that systems hand to outgoing connections, so it stays free.
func FreeAddr() string {
	for {
		addr := fmt.Sprintf("127.0.0.1:%d", 20000+mathrand.IntN(12000))
		if listener, err := net.Listen("tcp", addr); err == nil && listener.Close() == nil {
			return addr
		}
	}
}
