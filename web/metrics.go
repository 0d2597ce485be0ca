package web

import (
	"net/http"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var responseTimes = promauto.NewHistogramVec(prometheus.HistogramOpts{
	Name:    "tidemark_http_response_seconds",
	Help:    "Time until a response begins.",
	Buckets: []float64{.005, .025, .1, .5, 2.5, 10},
}, []string{"method", "route", "status"})

// timed measures up to the status line, so that streams and downloads do not
// count as slow. Its labels hold nothing that a caller can make up.
func timed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		response := &timedResponse{ResponseWriter: w, begun: func(status int) {
			method, route := r.Method, chi.RouteContext(r.Context()).RoutePattern()
			if route == "" {
				method, route = "other", "none"
			}
			responseTimes.WithLabelValues(method, route, strconv.Itoa(status)).Observe(time.Since(start).Seconds())
		}}
		next.ServeHTTP(response, r)
		response.begin(http.StatusOK)
	})
}

// timedResponse passes on the errors of Flush, which the wrappers of chi and Prometheus drop.
type timedResponse struct {
	http.ResponseWriter
	begun func(status int)
}

func (t *timedResponse) begin(status int) {
	if t.begun != nil {
		t.begun(status)
		t.begun = nil
	}
}

func (t *timedResponse) WriteHeader(status int) {
	t.begin(status)
	t.ResponseWriter.WriteHeader(status)
}

func (t *timedResponse) Write(data []byte) (int, error) {
	t.begin(http.StatusOK)
	return t.ResponseWriter.Write(data)
}

func (t *timedResponse) FlushError() error {
	return http.NewResponseController(t.ResponseWriter).Flush()
}

func (t *timedResponse) Flush() { _ = t.FlushError() }

func (t *timedResponse) Unwrap() http.ResponseWriter { return t.ResponseWriter }
