// Package forward posts the records of Kafka topics to an HTTP service, as
// dafka-consumer does, with the promises of package worker: at least once, in
// parallel across keys and in order within a key.
package forward

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

const (
	healthTimeout = 5 * time.Second
	// maxResponseBytes is how much of a response is read: past it, a new connection is cheaper.
	maxResponseBytes = 64 << 10
)

// Forwarder is a worker whose handler is an HTTP service.
type Forwarder struct {
	*worker.Worker
	plan    *plan
	client  *http.Client
	metrics *metrics

	answers      atomic.Int64 // responses that showed the target to be up
	healthchecks singleflight.Group
	stopped      atomic.Bool
}

// New checks the configuration and returns a forwarder. Run starts it.
func New(cluster *kafkacore.Cluster, config Config) (*Forwarder, error) {
	p, err := config.compile()
	if err != nil {
		return nil, err
	}
	f := &Forwarder{plan: p, client: &http.Client{
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			MaxIdleConnsPerHost: p.Parallelism + 1,
			IdleConnTimeout:     time.Minute,
			DisableCompression:  true,
		},
		// Following a redirect would turn the POST into a GET, and count the record as delivered.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	f.metrics = newMetrics(p.Buckets)
	f.Worker, err = worker.NewBatch(cluster, worker.Options{
		Group: p.Group, Match: f.Routes, StartAtLatest: p.From != "earliest",
		Parallelism: p.Parallelism, BatchSize: max(1, p.BatchSize), Timeout: p.Timeout,
		Retry: p.Retry, DeadLetterTopic: p.DeadLetterTopic,
		Interceptors: []worker.Interceptor{{AfterProduce: f.metrics.produced}}, BeforeJoin: f.checkHealth,
		CommitInterval: p.CommitInterval, SessionTimeout: p.SessionTimeout, DrainTimeout: p.DrainTimeout, Logger: p.Logger,
	}, f.handle)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Routes reports whether the forwarder reads a topic of that name.
func (f *Forwarder) Routes(topic string) bool {
	return topic != f.plan.DeadLetterTopic && f.plan.routes.url(topic) != ""
}

// Run forwards until ctx ends, as worker.Worker's Run does.
func (f *Forwarder) Run(ctx context.Context) error {
	f.stopped.Store(false)
	defer f.stopped.Store(true)
	defer f.client.CloseIdleConnections()
	return f.Worker.Run(ctx)
}

func (f *Forwarder) handle(ctx context.Context, records []kafkacore.Record) error {
	start := time.Now()
	err := f.post(ctx, records)
	f.metrics.handled(records, worker.Attempt(ctx), start, err)
	return err
}

// post decides whose fault a failure is: only the record's own lead to a dead letter.
func (f *Forwarder) post(ctx context.Context, records []kafkacore.Record) error {
	request, err := f.plan.request(ctx, records)
	if err != nil {
		return worker.Permanent(err)
	}
	answersBefore := f.answers.Load()
	status, body, err := f.do(request)
	if err != nil {
		// A timeout is the record's fault if the target has shown meanwhile that it is up.
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("the target did not answer within %s", f.plan.Timeout)
			if (f.plan.healthcheck != "" || f.answers.Load() > answersBefore) && f.checkHealth(ctx) == nil {
				return err
			}
		}
		return worker.Outage(err)
	}
	verdict := f.plan.verdicts[status]
	if verdict != unavailable {
		f.answers.Add(1)
	}
	if verdict == accepted {
		return nil
	}
	failure := &worker.Failure{Code: status, Detail: string(body)}
	switch {
	case verdict == unavailable || f.checkHealth(ctx) != nil:
		return worker.Outage(failure)
	case verdict == refused:
		return worker.Permanent(failure)
	}
	return failure
}

func (f *Forwarder) do(request *http.Request) (status int, body []byte, err error) {
	response, err := f.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return 0, nil, fmt.Errorf("cannot reach the target: %w", failure.Err) // without the URL, which may hold a secret
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode < 100 || response.StatusCode > 999 {
		return 0, nil, fmt.Errorf("the target answered with the status %d", response.StatusCode)
	}
	if response.ContentLength != 0 {
		body, _ = io.ReadAll(io.LimitReader(response.Body, maxResponseBytes)) // the status is the answer, even if its body breaks off
	}
	return response.StatusCode, body, nil
}

// checkHealth asks the health check, if there is one. Callers at the same time share a request.
func (f *Forwarder) checkHealth(ctx context.Context) error {
	if f.plan.healthcheck == "" {
		return nil
	}
	_, err, _ := f.healthchecks.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), healthTimeout)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.plan.healthcheck, nil)
		if err != nil {
			return nil, err
		}
		if target, _ := url.Parse(f.plan.Target); target.Host == request.URL.Host && target.Scheme == request.URL.Scheme {
			f.plan.sign(request)
		}
		status, _, err := f.do(request)
		if err == nil && status/100 != 2 {
			err = fmt.Errorf("the target's health check answers %d", status)
		}
		return nil, err
	})
	return err
}
