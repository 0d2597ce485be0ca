package kafkacore

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"
)

// Errors from Kafka match one of these with errors.Is.
var (
	ErrNotFound    = errors.New("not found")
	ErrExists      = errors.New("already exists")
	ErrDenied      = errors.New("denied by Kafka")
	ErrRejected    = errors.New("rejected by Kafka")
	ErrTooLarge    = errors.New("too large")
	ErrUnavailable = errors.New("cannot reach Kafka") // trying again may work
)

// ErrClosed is returned by whatever is used after its Close.
var ErrClosed = errors.New("closed")

var errorKinds = map[sarama.KError]error{
	sarama.ErrUnknownTopicOrPartition:            ErrNotFound,
	sarama.ErrGroupIDNotFound:                    ErrNotFound,
	sarama.ErrTopicAlreadyExists:                 ErrExists,
	sarama.ErrTopicAuthorizationFailed:           ErrDenied,
	sarama.ErrGroupAuthorizationFailed:           ErrDenied,
	sarama.ErrClusterAuthorizationFailed:         ErrDenied,
	sarama.ErrTransactionalIDAuthorizationFailed: ErrDenied,
	sarama.ErrMessageSizeTooLarge:                ErrTooLarge,
	sarama.ErrMessageSetSizeTooLarge:             ErrTooLarge,
	sarama.ErrInvalidTopic:                       ErrRejected,
	sarama.ErrInvalidPartitions:                  ErrRejected,
	sarama.ErrInvalidReplicationFactor:           ErrRejected,
	sarama.ErrInvalidReplicaAssignment:           ErrRejected,
	sarama.ErrInvalidConfig:                      ErrRejected,
	sarama.ErrInvalidRequest:                     ErrRejected,
	sarama.ErrInvalidRecord:                      ErrRejected,
	sarama.ErrInvalidTimestamp:                   ErrRejected,
	sarama.ErrInvalidGroupId:                     ErrRejected,
	sarama.ErrInconsistentGroupProtocol:          ErrRejected,
	sarama.ErrInvalidSessionTimeout:              ErrRejected,
	sarama.ErrFencedInstancedId:                  ErrRejected,
	sarama.ErrPolicyViolation:                    ErrRejected,
	sarama.ErrTopicDeletionDisabled:              ErrRejected,
	sarama.ErrNonEmptyGroup:                      ErrRejected,
	sarama.ErrProducerFenced:                     ErrRejected,
	sarama.ErrInvalidProducerEpoch:               ErrRejected,
	sarama.ErrInvalidProducerIDMapping:           ErrRejected,
	sarama.ErrInvalidTxnState:                    ErrRejected,
	sarama.ErrInvalidTransactionTimeout:          ErrRejected,
	sarama.ErrUnsupportedCompressionType:         ErrRejected,
}

var ownErrors = []error{
	ErrNotFound, ErrExists, ErrDenied, ErrRejected, ErrTooLarge, ErrUnavailable, ErrClosed, context.Canceled,
}

// classify wraps an error of sarama or of the network in one of ours.
// Kafka's "no error" code becomes nil.
func classify(err error) error {
	if err == nil || errors.Is(err, sarama.ErrNoError) {
		return nil
	}
	for _, own := range ownErrors {
		if errors.Is(err, own) {
			return err
		}
	}
	kind := ErrUnavailable
	if code, ok := errors.AsType[sarama.KError](err); ok && errorKinds[code] != nil {
		kind = errorKinds[code]
	}
	return fmt.Errorf("%w: %w", kind, err)
}
