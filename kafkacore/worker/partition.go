package worker

import (
	"context"
	"time"

	"github.com/IBM/sarama"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	// markDelay is how long progress gathers before it is offered for the next commit.
	markDelay = 100 * time.Millisecond
	// batchLinger is how long a batch waits for more records.
	batchLinger = 5 * time.Millisecond
)

// partition works through one claimed partition. Its run loop owns the window;
// each batch is delivered by a goroutine that reports back.
type partition struct {
	*Worker
	window   *window
	messages <-chan *sarama.ConsumerMessage
	delayed  bool          // a retry topic, whose records say when they are due
	slots    chan struct{} // a token for each batch of the topic that is under way
	mark     func(checkpoint)

	early kafkacore.Record // read before it was due; reading waits behind it
	due   <-chan time.Time
}

// progress says that some tasks of a batch are finished.
type progress struct {
	finished []*task
	last     bool // the batch's goroutine is gone
}

// run returns when stop has ended, or the messages have, and nothing is in flight.
func (p *partition) run(stop context.Context) {
	stop, halt := context.WithCancel(stop)
	defer halt()
	work, abort := context.WithCancel(context.WithoutCancel(stop))
	defer abort()
	defer func() { p.mark(p.window.checkpoint()) }()

	reports := make(chan progress, p.options.Parallelism)
	stopping := stop.Done()
	var marking, overdue <-chan time.Time
	for inFlight := 0; stopping != nil || inFlight > 0; {
		var messages <-chan *sarama.ConsumerMessage
		var slots chan<- struct{}
		if stopping != nil && p.wantsMore() {
			messages = p.messages
		}
		if stopping != nil && len(p.window.ready) > 0 {
			slots = p.slots
		}
		select {
		case message := <-messages:
			if !p.gather(message) {
				halt()
			}
		case <-p.due:
			p.window.add(p.early)
			p.due = nil
		case slots <- struct{}{}:
			inFlight++
			d := delivery{p.Worker, stop, work, p.delayed, reports}
			batch := p.window.take(p.options.BatchSize)
			go func() {
				finished := d.run(batch)
				<-p.slots
				reports <- progress{finished, true}
			}()
		case report := <-reports:
			for _, t := range report.finished {
				p.window.finish(t)
			}
			if report.last {
				inFlight--
			}
			if marking == nil {
				marking = time.After(markDelay)
			}
		case <-marking:
			p.mark(p.window.checkpoint())
			marking = nil
		case <-stopping:
			stopping, overdue = nil, time.After(p.options.DrainTimeout)
		case <-overdue:
			abort()
		}
	}
}

func (p *partition) wantsMore() bool { return p.due == nil && !p.window.full() }

// gather admits a message and, for a batch handler, those right behind it. It
// reports false at the end of the messages.
func (p *partition) gather(message *sarama.ConsumerMessage) bool {
	var linger <-chan time.Time
	for n := 1; message != nil; n++ {
		p.admit(newRecord(message))
		if n == p.options.BatchSize || !p.wantsMore() {
			return true
		}
		if linger == nil {
			linger = time.After(batchLinger)
		}
		select {
		case message = <-p.messages:
		case <-linger:
			return true
		}
	}
	return false
}

func (p *partition) admit(r kafkacore.Record) {
	if p.delayed {
		if wait := time.Until(time.UnixMilli(headerNumber(r, headerDue))); wait > 0 {
			p.early, p.due = r, time.After(wait)
			return
		}
	}
	p.window.add(r)
}

func newRecord(m *sarama.ConsumerMessage) kafkacore.Record {
	r := kafkacore.Record{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, Timestamp: max(-1, m.Timestamp.UnixMilli()), Key: m.Key, Value: m.Value}
	for _, h := range m.Headers {
		r.Headers = append(r.Headers, kafkacore.Header{Key: string(h.Key), Value: h.Value})
	}
	return r
}
