// Package kafkacore reads Kafka topics as state and as streams, and writes to
// them, with defaults that lose nothing. Start with [Connect]: one [Cluster]
// serves a whole process.
//
//	To                            With your types      As bytes
//	hold a topic's state          OpenCache            OpenTable, ReadTable
//	read every record             OpenConsumer         Cluster.Follow, Cluster.Scan
//	write                         NewPublisher, Bind   Cluster.NewProducer, Cluster.Transact
//
// [Cluster.Monitor] watches the cluster and [Cluster.ApplyPolicy] sets up topics.
// Package codec has the codecs, recordsfile publishes files, worker runs a
// handler with retries and dead letters, and forward posts records over HTTP.
//
// Whatever is opened needs its Close, before that of its Cluster. Failures
// match the Err variables with errors.Is; those of a [Cache] or a [Consumer]
// are an [Error], which says more. What no call can return goes to log/slog.
package kafkacore
