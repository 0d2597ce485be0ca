package kafkacore

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
)

// transactionTimeout is when Kafka aborts a transaction whose process has died.
// Until then, readers of its partitions wait.
const transactionTimeout = 2 * time.Minute

type transaction struct {
	cluster *Cluster
	id      string
	begun   atomic.Bool // the coordinator may know of a partition
	failure error       // guarded by Producer.mu
}

// Transact commits all that write hands to its producer, or none of it: an
// error from write, or any record's failure, aborts. It has two minutes. If the
// commit itself fails with ErrUnavailable, the outcome is unknown.
//
// Starting a transaction aborts an open one with the same id, such as that of
// a process that was killed. A write that does nothing does just that.
func (c *Cluster) Transact(ctx context.Context, id string, options ProducerOptions, write func(*Producer) error) error {
	p, err := c.NewProducer(options)
	if err != nil {
		return err
	}
	defer p.stop()
	t := &transaction{cluster: c, id: id}
	p.transaction = t
	var identity *producerIdentity
	err = p.persist(ctx, func(ctx context.Context) error {
		addr, err := t.coordinator(ctx)
		if err == nil {
			identity, err = c.newIdentity(ctx, addr, &id, transactionTimeout)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("starting a transaction: %w", err)
	}
	p.identity.Store(identity)

	if err = write(p); err != nil {
		p.stop()
	}
	closeErr := p.Close(ctx)
	err = cmp.Or(err, t.failure, closeErr, ctx.Err())
	if !t.begun.Load() {
		return err
	}
	// A transaction that is left open holds up readers, so it is ended even after ctx.
	return cmp.Or(err, p.persist(context.WithoutCancel(ctx), func(ctx context.Context) error {
		return t.end(ctx, identity, err == nil)
	}))
}

func (t *transaction) coordinator(ctx context.Context) (string, error) {
	meta, err := t.cluster.metadata(ctx, []string{})
	if err != nil {
		return "", err
	}
	err = classify(sarama.ErrOutOfBrokers)
	for _, broker := range meta.Brokers {
		var response *sarama.FindCoordinatorResponse
		request := &sarama.FindCoordinatorRequest{Version: 2, CoordinatorKey: t.id, CoordinatorType: sarama.CoordinatorTransaction}
		if response, err = ask(ctx, t.cluster, broker.Addr, (*sarama.Broker).FindCoordinator, request); err != nil {
			continue
		}
		if err := classify(response.Err); err != nil {
			return "", err
		}
		return response.Coordinator.Addr(), nil
	}
	return "", err
}

func (t *transaction) add(ctx context.Context, identity *producerIdentity, topic string, partitions []int32) error {
	addr, err := t.coordinator(ctx)
	if err != nil {
		return err
	}
	t.begun.Store(true)
	response, err := ask(ctx, t.cluster, addr, (*sarama.Broker).AddPartitionsToTxn, &sarama.AddPartitionsToTxnRequest{
		Version: 2, TransactionalID: t.id, ProducerID: identity.id, ProducerEpoch: identity.epoch,
		TopicPartitions: map[string][]int32{topic: partitions},
	})
	if err != nil {
		return err
	}
	for _, result := range response.Errors[topic] {
		if result.Err != sarama.ErrNoError && result.Err != sarama.ErrOperationNotAttempted {
			return partitionError(topic, result.Partition, result.Err)
		}
	}
	return nil
}

func (t *transaction) end(ctx context.Context, identity *producerIdentity, commit bool) error {
	addr, err := t.coordinator(ctx)
	if err != nil {
		return err
	}
	response, err := ask(ctx, t.cluster, addr, (*sarama.Broker).EndTxn, &sarama.EndTxnRequest{
		Version: 2, TransactionalID: t.id, ProducerID: identity.id, ProducerEpoch: identity.epoch, TransactionResult: commit,
	})
	if err != nil {
		return err
	}
	return classify(response.Err)
}
