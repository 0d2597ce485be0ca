// Package metrics serves the console's figures in Prometheus's format.
package metrics

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Serve answers a scrape with the figures of the process and of HTTP, and
// those that collect adds. These are read anew, as they depend on who asks.
func Serve(w http.ResponseWriter, r *http.Request, collect func(*Scrape)) {
	own := prometheus.NewRegistry()
	own.MustRegister(collector(collect))
	options := promhttp.HandlerOpts{DisableCompression: true} // the router compresses
	promhttp.HandlerFor(prometheus.Gatherers{prometheus.DefaultGatherer, own}, options).ServeHTTP(w, r)
}

type collector func(*Scrape)

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	c(&Scrape{out, map[string]*prometheus.Desc{}})
}

// Scrape takes the figures of one answer.
type Scrape struct {
	out   chan<- prometheus.Metric
	descs map[string]*prometheus.Desc
}

// Add reports tidemark_NAME, with labels given as name, value, name, value. A
// name that ends in _total is a counter. A negative value is unknown, and left out.
func Add[N ~int | ~int64 | ~float64](s *Scrape, name, help string, value N, labels ...string) {
	if value < 0 {
		return
	}
	var names, values []string
	for i := 0; i+1 < len(labels); i += 2 {
		names, values = append(names, labels[i]), append(values, strings.ToValidUTF8(labels[i+1], "\uFFFD"))
	}
	if s.descs[name] == nil {
		s.descs[name] = prometheus.NewDesc("tidemark_"+name, help, names, nil)
	}
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	s.out <- prometheus.MustNewConstMetric(s.descs[name], kind, float64(value), values...)
}

// Bit is 1 for true and 0 for false.
func Bit(is bool) int {
	if is {
		return 1
	}
	return 0
}
