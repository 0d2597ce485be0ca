package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

const inboxSize = 16

// intake is the part of a consumer that does not depend on its types: it reads
// ahead into the inbox, and commits.
type intake struct {
	cluster *Cluster
	topic   string
	options ConsumerOptions
	inbox   chan parcel

	life            context.Context
	stop            context.CancelCauseFunc
	opened, stopped chan struct{}
	unsaved         error // from the last commit of the last term; read after stopped

	mu      sync.Mutex
	term    *term // the latest
	stalled error
	outage  outageLog
}

// parcel is one of three: a batch, a problem, or the end of replay.
type parcel struct {
	term *term
	Batch
	problem  error
	restart  *TopicID // after the problem, this topic is read from its start
	replayed bool
	atEnd    bool // nothing more was known to be there
}

func openIntake(ctx context.Context, c *Cluster, topic string, options ConsumerOptions) (*intake, error) {
	if err := options.complete(c.config); err != nil {
		return nil, err
	}
	in := &intake{cluster: c, topic: topic, options: options, inbox: make(chan parcel, inboxSize), opened: make(chan struct{}), stopped: make(chan struct{})}
	in.life, in.stop = context.WithCancelCause(context.Background())
	go func() {
		defer close(in.stopped)
		defer context.AfterFunc(c.life, func() { in.stop(ErrClosed) })()
		in.stop(in.run())
	}()
	select {
	case <-in.opened:
		return in, nil
	case <-in.stopped:
		return nil, context.Cause(in.life)
	case <-ctx.Done():
		err := in.interruption(ctx)
		return nil, errors.Join(err, in.Close())
	}
}

// run returns why the consumer cannot go on.
func (in *intake) run() error {
	var from Position
	err := in.persist(func() (err error) {
		from, err = in.options.From.locate(in.life, in.cluster, in.topic)
		return err
	})
	if err != nil {
		return err
	}
	if in.options.Group == "" {
		return in.read(in.begin(newTerm(in.life, from, nil)))
	}
	m := &membership{intake: in, from: from}
	return in.persist(m.run)
}

// persist repeats a step for as long as Kafka is out of reach.
func (in *intake) persist(step func() error) error {
	for delay := retryDelay; ; delay = min(2*delay, maxRetryDelay) {
		err := step()
		if !errors.Is(err, ErrUnavailable) || in.life.Err() != nil {
			return err
		}
		in.note(err)
		sleep(in.life, delay)
	}
}

func (in *intake) begin(t *term) *term {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.term == nil {
		close(in.opened)
	}
	in.term = t
	return t
}

func (in *intake) current() *term {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.term
}

// read fills the inbox until the term ends.
func (in *intake) read(t *term) error {
	send := func(p parcel) {
		p.term = t
		select {
		case in.inbox <- p:
		case <-t.life.Done():
		}
	}
	s := &session{cluster: in.cluster, name: in.topic, from: t.position(), stop: func(p int) int64 {
		if t.owns(int32(p)) {
			return endless
		}
		return 0
	}}
	partitions := len(s.from.Offsets)
	var replayed, refused bool
	return s.run(t.life, func(u Update) bool {
		if u.Reset != nil {
			send(parcel{problem: u.Reset, restart: new(u.TopicID)})
		}
		if !u.Lost.Empty() {
			send(parcel{problem: fmt.Errorf("partition %d, offsets %d to %d: %w", u.Partition, u.Lost.From, u.Lost.To-1, ErrLost)})
		}
		if u.Partition >= 0 {
			u.Records = slices.Clone(u.Records)
			send(parcel{Batch: u.Batch, atEnd: u.Replayed && u.Next >= u.Ends[u.Partition]})
			return t.life.Err() == nil
		}
		in.note(u.Stalled)
		refusal := u.Stalled != nil && !errors.Is(u.Stalled, ErrUnavailable)
		if refusal && !refused {
			send(parcel{problem: u.Stalled})
		}
		if u.Replayed && !replayed {
			send(parcel{replayed: true, atEnd: true})
		}
		replayed, refused = u.Replayed, refusal
		// A group has to share out new partitions.
		return t.member == nil || len(u.Offsets) <= partitions
	})
}

func (in *intake) note(stalled error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stalled = stalled
	in.outage.note(in.topic, stalled)
}

// interruption is the error of ctx, and what the consumer was waiting for.
func (in *intake) interruption(ctx context.Context) error { return errors.Join(ctx.Err(), in.Err()) }

// Err says why no records can arrive: the consumer has stopped, or is waiting for Kafka.
func (in *intake) Err() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return cmp.Or(context.Cause(in.life), in.stalled)
}

// Position is past all that is handled. Store it, and give it as From to resume.
// In a group, other members' partitions hold -1.
func (in *intake) Position() Position { return in.current().position() }

// Close stops reading, makes the commits that are due and leaves the group. It
// waits a few seconds at most for Kafka. The error says that the last commit
// failed, so that its messages will come again.
func (in *intake) Close() error {
	in.stop(ErrClosed)
	<-in.stopped
	if in.unsaved != nil {
		return &Error{Phase: PhaseShutdown, Topic: in.topic, Err: in.unsaved}
	}
	return nil
}
