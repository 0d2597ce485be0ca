package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

// membership keeps a consumer in its group. sarama joins, sends heartbeats and
// shares out partitions; the records come from our own reader, and the commits
// are ours too, since sarama's do not return their outcome.
type membership struct {
	*intake
	from Position // for a group that has committed nothing
}

// generation is a member's standing in one generation of its group.
type generation struct {
	id          int32
	memberID    string
	partitions  []int32
	coordinator string // as last seen; guarded by term.committing
}

// errRejoin makes a member leave and join again, which any group answers with a rebalance.
var errRejoin = errors.New("the topic has new partitions")

func (m *membership) run() error {
	for {
		if err := m.join(); !errors.Is(err, errRejoin) {
			return err
		}
	}
}

func (m *membership) join() error {
	// sarama's calls take no context, so its sockets are cut if leaving takes too long.
	sockets := &connection{conf: m.cluster.sarama}
	sockets.life, sockets.cut = context.WithCancel(context.Background())
	var cutter sync.WaitGroup
	defer cutter.Wait()
	defer sockets.cut()
	cutter.Go(func() {
		select {
		case <-m.life.Done():
			sleep(sockets.life, askTimeout)
			sockets.cut()
		case <-sockets.life.Done():
		}
	})

	conf := m.cluster.SaramaConfig()
	conf.Net.Proxy.Enable, conf.Net.Proxy.Dialer = true, sockets
	conf.Net.ReadTimeout = max(conf.Net.ReadTimeout, conf.Consumer.Group.Rebalance.Timeout+askTimeout)
	conf.Metadata.Full, conf.Consumer.Return.Errors, conf.Consumer.Offsets.AutoCommit.Enable = false, false, false
	conf.Consumer.Group.Rebalance.Retry.Backoff = retryDelay
	// Range is there for a group that still has members of the Java client.
	conf.Consumer.Group.Rebalance.GroupStrategies = []sarama.BalanceStrategy{sarama.NewBalanceStrategyRoundRobin(), sarama.NewBalanceStrategyRange()}
	group, err := sarama.NewConsumerGroup(m.cluster.config.Brokers, m.options.Group, conf)
	if err != nil {
		return classify(err)
	}
	defer func() { _ = group.Close() }() // if leaving fails, the session times out instead
	// Through an outage we stay the same member, or the group would wait for our old self.
	return m.persist(func() (err error) {
		for err == nil && m.life.Err() == nil {
			err = group.Consume(m.life, []string{m.topic}, m)
		}
		if errors.Is(err, errRejoin) {
			return err
		}
		return classify(cmp.Or(context.Cause(m.life), err))
	})
}

// Setup lasts for the whole generation, so that sarama never fetches.
func (m *membership) Setup(session sarama.ConsumerGroupSession) error {
	member := &generation{id: session.GenerationID(), memberID: session.MemberID(), partitions: session.Claims()[m.topic]}
	from, err := m.locate(member)
	if err != nil {
		return err
	}
	life, end := context.WithCancel(session.Context())
	t := m.begin(newTerm(life, from, member))
	var committer sync.WaitGroup
	committer.Go(func() { m.commitUntilEnd(t) })
	err = m.read(t)
	end()
	committer.Wait()

	// Past the rebalance timeout the group goes on without us.
	patience, cancel := context.WithTimeout(m.life, m.cluster.sarama.Consumer.Group.Rebalance.Timeout/4*3)
	defer cancel()
	t.awaitIdle(patience)
	last, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	m.unsaved = m.commitDue(last, t)
	m.from = Position{TopicID: t.position().TopicID}
	if err == nil && session.Context().Err() == nil {
		return errRejoin
	}
	return nil
}

func (m *membership) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (m *membership) ConsumeClaim(sarama.ConsumerGroupSession, sarama.ConsumerGroupClaim) error {
	return nil
}

// locate returns where the member's partitions go on. A new group commits its
// start at once, or a restart would skip what was written meanwhile. From then
// on, a partition without an offset is read from its start.
func (m *membership) locate(member *generation) (at Position, err error) {
	topic, err := m.cluster.Topic(m.life, m.topic)
	if err != nil {
		return at, err
	}
	name := m.options.Group
	group := Group{Committed: map[string]Offsets{}}
	if err := m.cluster.withCoordinator(m.life, name, func(addr string) error {
		group.Err = nil
		err := m.cluster.fetchCommitted(m.life, addr, []string{name}, map[string]*Group{name: &group})
		return cmp.Or(err, group.Err)
	}); err != nil {
		return at, err
	}
	committed := group.Committed[m.topic]
	hasStart := m.from.TopicID == topic.ID && slices.ContainsFunc(m.from.Offsets, func(offset int64) bool { return offset >= 0 })
	if len(committed) == 0 && hasStart {
		if err := m.commit(m.life, member, m.from.Offsets); errors.Is(err, errMoved) {
			return at, errRejoin
		} else if err != nil {
			return at, err
		}
		committed = m.from.Offsets
	}
	at = Position{m.from.TopicID, noOffsets(len(topic.Partitions))}
	for _, p := range member.partitions {
		if int(p) >= len(at.Offsets) {
			return at, fmt.Errorf("%w: partition %d is not known yet", ErrUnavailable, p)
		}
		if int(p) < len(committed) {
			at.Offsets[p] = committed[p]
		}
	}
	return at, nil
}

func (in *intake) commitUntilEnd(t *term) {
	ticker := time.NewTicker(in.options.CommitInterval)
	defer ticker.Stop()
	for {
		select {
		case <-t.life.Done():
			return
		case <-t.due:
		case <-ticker.C:
		}
		// A commit that is cut off could land after a later one.
		ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
		_ = in.commitDue(ctx, t) // reported, and tried again
		cancel()
	}
}

// commitDue makes a commit that no caller waits for, and returns the cause of its failure.
func (in *intake) commitDue(ctx context.Context, t *term) error {
	if !in.options.ManualCommit {
		_ = t.want(nil) // fails only for records
	}
	err := in.flush(ctx, t)
	if err != nil && in.options.OnCommit == nil {
		slog.Warn("offsets were not committed", "group", in.options.Group, "error", err)
	}
	return errors.Unwrap(err)
}

func (in *intake) want(records []Record) (*term, error) {
	t := in.current()
	switch {
	case t.member == nil:
		return nil, in.commitError(errNoGroup)
	case in.life.Err() != nil:
		return nil, in.commitError(ErrClosed)
	case slices.ContainsFunc(records, func(r Record) bool { return r.Topic != in.topic }):
		return nil, in.commitError(errors.New("a message is not of this topic"))
	}
	return t, in.commitError(t.want(records))
}

// flush commits what is wanted. Commits go one at a time, so that none overtakes another.
func (in *intake) flush(ctx context.Context, t *term) error {
	select {
	case t.committing <- struct{}{}:
		defer func() { <-t.committing }()
	case <-ctx.Done():
		return in.commitError(ctx.Err())
	}
	offsets := t.uncommitted()
	if offsets == nil {
		return nil
	}
	err := in.commitError(in.commit(ctx, t.member, offsets))
	if err == nil {
		t.noteCommitted(offsets)
	}
	if in.options.OnCommit != nil {
		in.options.OnCommit(offsets, err)
	}
	return err
}

func (in *intake) commit(ctx context.Context, member *generation, offsets Offsets) error {
	c, group := in.cluster, in.options.Group
	request := sarama.NewOffsetCommitRequest(c.sarama, group)
	request.ConsumerGroupGeneration, request.ConsumerID = member.id, member.memberID
	if id := c.sarama.Consumer.Group.InstanceId; id != "" {
		request.GroupInstanceId = &id
	}
	send := func(addr string) error {
		member.coordinator = addr
		return c.sendCommit(ctx, addr, *request, map[string]Offsets{in.topic: offsets}, errMoved)
	}
	if member.coordinator != "" {
		if err := send(member.coordinator); !errors.Is(err, ErrUnavailable) {
			return err
		}
	}
	return c.withCoordinator(ctx, group, send)
}

func (in *intake) commitError(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Phase: PhaseCommit, Topic: in.topic, Err: err}
}
