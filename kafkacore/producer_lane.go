package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

const (
	maxRequestBytes = 4 << 20
	// attemptTimeout is how long a frozen broker is waited for before its partitions are looked up again.
	attemptTimeout = 15 * time.Second
)

// producerIdentity and a sequence number let a broker recognise a batch that it has already.
type producerIdentity struct {
	id    int64
	epoch int16
}

// attempt is one try at writing the first batch of a queue.
type attempt struct {
	queue  *outQueue
	batch  *outBatch
	offset int64
	err    error
}

// openLane makes sure that a goroutine sends the topic's batches to a broker.
// It is called with p.mu held, and reports false once the cluster is closed.
func (p *Producer) openLane(box *outbox, addr string) bool {
	if box.lanes[addr] {
		return true
	}
	p.lanes.Add(1)
	if !p.cluster.spawn(func() { p.runLane(box, addr) }) {
		p.lanes.Done()
		return false
	}
	box.lanes[addr] = true
	return true
}

// runLane sends one request after another until nothing waits. Records gather
// while a request is under way, so batches grow with the load and need no timer.
func (p *Producer) runLane(box *outbox, addr string) {
	defer p.lanes.Done()
	for {
		attempts, stale := p.takeBatches(box, addr)
		if len(attempts) == 0 {
			return
		}
		throttle := p.produce(box.topic, addr, attempts)
		again := false
		for _, a := range attempts {
			again = p.conclude(box, a) || again
		}
		if throttle > 0 { // bounded, so that records still fail in time if Kafka goes meanwhile
			sleep(p.life, min(throttle, p.options.Timeout))
		} else if again {
			sleep(p.life, retryDelay)
		}
		if again || stale {
			p.lookAgain(box, addr)
		}
	}
}

// takeBatches closes the lane if it finds none.
func (p *Producer) takeBatches(box *outbox, addr string) (attempts []*attempt, stale bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	size, first := 0, rand.IntN(len(box.queues))
	for i := range box.queues {
		q := box.queues[(first+i)%len(box.queues)]
		if q.addr != addr || q.sending || len(q.batches) == 0 {
			continue
		}
		if size += q.batches[0].size; size > maxRequestBytes && len(attempts) > 0 {
			break
		}
		q.sending, q.batches[0].sealed = true, true
		attempts = append(attempts, &attempt{queue: q, batch: q.batches[0]})
	}
	if len(attempts) == 0 {
		delete(box.lanes, addr)
	}
	return attempts, time.Since(box.lookedUp) > layoutLifetime
}

// lookAgain follows leaders that have moved, and fails the lane's records if the topic is gone.
func (p *Producer) lookAgain(box *outbox, addr string) {
	layout, err := p.cluster.Topic(p.life, box.topic)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.learn(box, layout)
	if errors.Is(err, ErrNotFound) {
		for _, q := range box.queues {
			if q.addr == addr && !q.sending {
				p.failAll(q, err)
			}
		}
	}
}

// produce sends the batches in one request and notes each outcome. It returns
// the pause that a quota asks for.
func (p *Producer) produce(topic, addr string, attempts []*attempt) (throttle time.Duration) {
	ctx, cancel := context.WithTimeout(p.life, min(p.options.Timeout, attemptTimeout))
	defer cancel()
	var response *sarama.ProduceResponse
	request, err := p.request(ctx, topic, addr, attempts)
	if err == nil {
		response, err = call(ctx, p.cluster, addr, (*sarama.Broker).Produce, request)
	}
	for _, a := range attempts {
		switch {
		case err == nil:
			a.offset, a.err = produced(response, topic, a.queue.partition)
			throttle = response.ThrottleTime
		case p.life.Err() != nil:
			a.err = ErrClosed
		default:
			a.err = err
		}
	}
	return throttle
}

func produced(response *sarama.ProduceResponse, topic string, partition int32) (int64, error) {
	block := response.GetBlock(topic, partition)
	switch {
	case block == nil:
		return -1, partitionError(topic, partition, sarama.ErrIncompleteResponse)
	case block.Err == sarama.ErrNoError || block.Err == sarama.ErrDuplicateSequenceNumber:
		return block.Offset, nil
	case len(block.RecordErrors) > 0 && block.RecordErrors[0].BatchIndexErrorMessage != nil:
		return -1, partitionError(topic, partition, fmt.Errorf("%s: %w", *block.RecordErrors[0].BatchIndexErrorMessage, block.Err))
	}
	return -1, partitionError(topic, partition, block.Err)
}

func (p *Producer) request(ctx context.Context, topic, addr string, attempts []*attempt) (*sarama.ProduceRequest, error) {
	if addr == "" {
		return nil, classify(fmt.Errorf("topic %q: %w", topic, sarama.ErrLeaderNotAvailable))
	}
	request := &sarama.ProduceRequest{Version: 11, RequiredAcks: sarama.WaitForAll, Timeout: int32(attemptTimeout.Milliseconds())}
	if p.transaction != nil {
		request.TransactionalID = &p.transaction.id
	}
	if err := p.introduce(ctx, topic, addr, attempts); err != nil {
		return nil, err
	}
	for _, a := range attempts {
		first, latest := time.UnixMilli(a.batch.timestamp), a.batch.records[0].TimestampDelta
		for i, record := range a.batch.records {
			record.OffsetDelta, latest = int64(i), max(latest, record.TimestampDelta)
		}
		request.AddBatch(topic, a.queue.partition, &sarama.RecordBatch{
			Version: 2, PartitionLeaderEpoch: -1, Codec: p.codec, CompressionLevel: sarama.CompressionLevelDefault,
			ProducerID: a.queue.identity.id, ProducerEpoch: a.queue.identity.epoch, FirstSequence: a.queue.sequence,
			IsTransactional: p.transaction != nil, FirstTimestamp: first, MaxTimestamp: first.Add(latest),
			Records: a.batch.records, LastOffsetDelta: int32(len(a.batch.records) - 1),
		})
	}
	return request, nil
}

// introduce gives an identity to each queue that has none, and makes its
// partition a part of the transaction, if there is one.
func (p *Producer) introduce(ctx context.Context, topic, addr string, attempts []*attempt) error {
	var partitions []int32
	for _, a := range attempts {
		if a.queue.identity == nil {
			partitions = append(partitions, a.queue.partition)
		}
	}
	if partitions == nil {
		return nil
	}
	var err error
	identity := p.identity.Load()
	if p.transaction != nil {
		err = p.transaction.add(ctx, identity, topic, partitions)
	} else if identity == nil {
		identity, err = p.cluster.newIdentity(ctx, addr, nil, 0)
		p.identity.Store(identity)
	}
	if err != nil {
		return err
	}
	for _, a := range attempts {
		a.queue.identity = cmp.Or(a.queue.identity, identity)
	}
	return nil
}

func (c *Cluster) newIdentity(ctx context.Context, addr string, transactionalID *string, timeout time.Duration) (*producerIdentity, error) {
	response, err := ask(ctx, c, addr, (*sarama.Broker).InitProducerID, &sarama.InitProducerIDRequest{
		Version: 4, TransactionalID: transactionalID, TransactionTimeout: timeout, ProducerID: -1, ProducerEpoch: -1,
	})
	if err == nil {
		err = classify(response.Err)
	}
	if err != nil {
		return nil, err
	}
	return &producerIdentity{response.ProducerID, response.ProducerEpoch}, nil
}

// conclude acts on an attempt's outcome, and reports whether the batch is to
// be tried again after a pause.
func (p *Producer) conclude(box *outbox, a *attempt) (again bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	q, b := a.queue, a.batch
	overdue := func() bool { return len(q.batches) > 0 && time.Since(q.batches[0].created) >= p.options.Timeout }
	oneAtFault := errors.Is(a.err, ErrTooLarge) || errors.Is(a.err, sarama.ErrInvalidRecord) || errors.Is(a.err, sarama.ErrInvalidTimestamp)
	switch {
	case a.err == nil:
		q.sequence = (q.sequence + int32(len(b.records))) & math.MaxInt32
		p.settle(q, a.offset, nil)
	case oneAtFault && len(b.records) > 1:
		if errors.Is(a.err, ErrTooLarge) && b.size <= box.batchBytes {
			box.batchBytes = max(b.size/2, 1024)
		}
		q.batches = slices.Insert(q.batches, 0, b.split())
	case errors.Is(a.err, ErrUnavailable) && !overdue():
		if errors.Is(a.err, sarama.ErrOutOfOrderSequenceNumber) || errors.Is(a.err, sarama.ErrUnknownProducerID) {
			p.startOver(q) // the partition has lost its memory of us
		}
		again = true
	default:
		p.startOver(q)
		p.settle(q, -1, a.err)
		for again = errors.Is(a.err, ErrUnavailable); again && overdue(); {
			p.settle(q, -1, a.err)
		}
	}
	q.sending = false
	if len(q.batches) > 0 && !p.openLane(box, q.addr) {
		p.failAll(q, ErrClosed)
	}
	return again
}

func (p *Producer) failAll(q *outQueue, err error) {
	q.sending = true
	p.startOver(q)
	for len(q.batches) > 0 {
		p.settle(q, -1, err)
	}
	q.sending = false
}

// startOver moves a queue to a new epoch. A failed batch may have been stored,
// and the broker would then take the next, with the same sequence, for a repeat
// and drop it. A transaction keeps its epoch: after a failure it is aborted.
func (p *Producer) startOver(q *outQueue) {
	if q.identity == nil || p.transaction != nil {
		return
	}
	q.identity, q.sequence = &producerIdentity{q.identity.id, q.identity.epoch + 1}, 0
	if q.identity.epoch == math.MaxInt16 {
		q.identity = nil
		p.identity.Store(nil)
	}
}

// settle reports the outcome of a queue's first batch and removes it. It is
// called with p.mu held, and lets go of it for the callbacks.
func (p *Producer) settle(q *outQueue, offset int64, err error) {
	b := q.batches[0]
	b.sealed = true
	p.unsent -= len(b.records)
	p.unsentBytes -= b.memory
	p.mu.Unlock()
	told := 0
	for i, done := range b.callbacks {
		if done != nil {
			ack := Ack{q.partition, -1}
			if offset >= 0 {
				ack.Offset = offset + int64(i)
			}
			done(ack, err)
			told++
		}
	}
	p.mu.Lock()
	if told < len(b.records) {
		p.unreported = cmp.Or(p.unreported, err)
	}
	if p.transaction != nil {
		p.transaction.failure = cmp.Or(p.transaction.failure, err)
	}
	q.batches, b.settled = slices.Delete(q.batches, 0, 1), true
	p.progress.Broadcast()
}
