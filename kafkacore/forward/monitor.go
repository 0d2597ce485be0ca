package forward

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

// metrics have dafka-consumer's names.
type metrics struct {
	all []prometheus.Collector

	started, succeeded, failed          prometheus.Counter
	deadLetters, produceErrors          prometheus.Counter
	executionRetries, connectionRetries prometheus.Counter
	latency                             *prometheus.HistogramVec
	batchTime, recordTime               prometheus.Histogram
}

func newMetrics(buckets []float64) *metrics {
	m := &metrics{}
	counter := func(name, help string) prometheus.Counter {
		c := prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
		m.all = append(m.all, c)
		return c
	}
	histogram := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}
	}
	m.started = counter("process_message_started", "Records whose first request was made.")
	m.succeeded = counter("process_message_success", "Records that the target accepted.")
	m.failed = counter("process_message_error", "Requests that failed, outages apart.")
	m.deadLetters = counter("dead_letter_produced", "Records written to the dead-letter topic.")
	m.produceErrors = counter("produce_error", "Failures to write a dead letter.")
	m.executionRetries = counter("target_execution_retry", "Requests that repeated an earlier one.")
	m.connectionRetries = counter("target_connection_retry", "Requests that met an outage of the target.")
	m.latency = prometheus.NewHistogramVec(histogram("message_latency", "Seconds from a record's timestamp to its first request."), []string{"topic"})
	m.batchTime = prometheus.NewHistogram(histogram("process_batch_execution_time", "Seconds that a request took, whatever its outcome."))
	m.recordTime = prometheus.NewHistogram(histogram("process_message_execution_time", "Seconds that a successful request took."))
	m.all = append(m.all, m.latency, m.batchTime, m.recordTime)
	return m
}

func (m *metrics) handled(records []kafkacore.Record, attempt int, start time.Time, err error) {
	if attempt > 1 {
		m.executionRetries.Inc()
	} else {
		m.started.Add(float64(len(records)))
		latency := m.latency.WithLabelValues(records[0].Topic)
		for _, r := range records {
			latency.Observe(max(0, start.Sub(r.Time()).Seconds()))
		}
	}
	took := time.Since(start).Seconds()
	m.batchTime.Observe(took)
	switch {
	case err == nil:
		m.succeeded.Add(float64(len(records)))
		m.recordTime.Observe(took)
	case worker.IsOutage(err):
		m.connectionRetries.Inc()
	default:
		m.failed.Inc()
	}
}

func (m *metrics) produced(_ context.Context, _ kafkacore.Record, err error) {
	if err == nil {
		m.deadLetters.Inc()
	} else {
		m.produceErrors.Inc()
	}
}

// Collectors returns the forwarder's Prometheus metrics.
func (f *Forwarder) Collectors() []prometheus.Collector {
	gauge := func(name, help string, read func(worker.Status) int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read(f.Status())) })
	}
	return append([]prometheus.Collector{
		gauge("assigned_partitions", "Partitions that this process reads.", func(s worker.Status) int { return s.Partitions }),
		gauge("held_records", "Records whose retries are used up and that have nowhere to go.", func(s worker.Status) int { return s.Held }),
		gauge("waiting_requests", "Requests that wait for an outage of the target to end.", func(s worker.Status) int { return s.Waiting }),
	}, f.metrics.all...)
}

// Monitor serves dafka-consumer's /alive, /ready and /metrics, which reveal
// counts and topic names and ask for no token. The metrics of several
// forwarders are told apart by the label "group", so their groups must differ.
func Monitor(forwarders ...*Forwarder) http.Handler {
	registry := prometheus.NewRegistry()
	for _, f := range forwarders {
		labels := prometheus.Labels{}
		if len(forwarders) > 1 {
			labels["group"] = f.plan.Group
		}
		prometheus.WrapRegistererWith(labels, registry).MustRegister(f.Collectors()...)
	}
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	probe := func(fails func(*Forwarder) bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			ok := !slices.ContainsFunc(forwarders, fails)
			if !ok {
				w.WriteHeader(http.StatusInternalServerError)
			}
			_, _ = w.Write(strconv.AppendBool(nil, ok))
		}
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("GET /alive", probe(func(f *Forwarder) bool { return f.stopped.Load() }))
	mux.Handle("GET /ready", probe(func(f *Forwarder) bool { return !f.Status().Ready || f.checkHealth(context.Background()) != nil }))
	return mux
}
