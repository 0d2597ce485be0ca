package forward

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

// Config describes a forwarder. Group, Target and Routes are required; a zero
// value elsewhere means the default, which is dafka-consumer's.
type Config struct {
	Group  string
	Target string // the base URL
	Routes []Route
	// From is where a new group starts: "latest" (the default) or "earliest".
	From string
	// DeadLetterTopic takes what the target refuses. Without one, that is held and retried.
	DeadLetterTopic string
	// Healthcheck is a URL, or a path under Target, that answers 2xx while the
	// target is well. While it does not, no failure counts against a record.
	Healthcheck string
	// Headers go with every request, and no record can override them.
	Headers map[string]string

	Parallelism int           // requests at once; 50
	Timeout     time.Duration // of a request; 298 s
	// RetryWhen and DeadLetterWhen are regular expressions for a whole status
	// code: 5xx, and all but 2xx. A status that matches neither is a success.
	RetryWhen      string
	DeadLetterWhen string
	Retry          worker.Retry // 10 attempts in 299 s, 50 ms apart and growing tenfold to 5 s

	// BatchSize, when set, posts JSON arrays of up to that many values.
	BatchSize int
	// PickField posts only this top-level member of each value.
	PickField string
	// BodyHeaders names top-level objects of a value whose members become headers.
	BodyHeaders []string

	CommitInterval time.Duration // these three as in worker.Options
	SessionTimeout time.Duration
	DrainTimeout   time.Duration
	Buckets        []float64 // of the histograms, in seconds
	Logger         *slog.Logger
}

// Route sends the topics whose whole name matches a regular expression to a
// path under the target. A route that names a topic exactly wins, then the first.
type Route struct {
	Topics string `json:"topics"`
	Path   string `json:"path"`
}

const defaultParallelism = 50

func (c Config) withDefaults() Config {
	c.Parallelism = cmp.Or(c.Parallelism, defaultParallelism)
	c.Timeout = cmp.Or(c.Timeout, 298*time.Second)
	c.RetryWhen = cmp.Or(c.RetryWhen, `5[0-9][0-9]`)
	c.DeadLetterWhen = cmp.Or(c.DeadLetterWhen, `^(?!2\d\d$)\d{3}$`)
	c.Retry.Factor = cmp.Or(c.Retry.Factor, 10)
	c.Retry.MaxDuration = cmp.Or(c.Retry.MaxDuration, 299*time.Second)
	if len(c.Buckets) == 0 {
		c.Buckets = []float64{0.003, 0.03, 0.1, 0.3, 1.5, 10}
	}
	return c
}

// settingError names the setting at fault, so that FromEnv can name its variable instead.
type settingError struct {
	setting string
	err     error
}

func (e *settingError) Error() string { return e.setting + ": " + e.err.Error() }

func invalid(setting, format string, args ...any) error {
	return &settingError{setting, fmt.Errorf(format, args...)}
}

// plan is a Config that has been checked and compiled.
type plan struct {
	Config
	routes      *router
	verdicts    [1000]verdict // by status code
	healthcheck string
}

func (c Config) compile() (p *plan, err error) {
	p = &plan{Config: c.withDefaults()}
	switch {
	case c.Group == "":
		return nil, invalid("group", "it is required")
	case c.From != "" && c.From != "latest" && c.From != "earliest":
		return nil, invalid("from", "%q is neither latest nor earliest", c.From)
	case c.BatchSize > 0 && len(c.BodyHeaders) > 0:
		return nil, invalid("body-headers", "a batch has no headers of its records")
	}
	for i := 1; i < len(c.Buckets); i++ {
		if !(c.Buckets[i] > c.Buckets[i-1]) {
			return nil, invalid("buckets", "they must increase")
		}
	}
	for name, value := range c.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, invalid("headers", "%q, or its value, is not valid in HTTP", name)
		}
	}
	if _, err := parseURL(c.Target); err != nil {
		return nil, &settingError{"target", err}
	}
	if p.healthcheck = c.Healthcheck; c.Healthcheck != "" {
		if !strings.Contains(c.Healthcheck, "://") {
			p.healthcheck = join(c.Target, c.Healthcheck)
		}
		if _, err := parseURL(p.healthcheck); err != nil {
			return nil, &settingError{"healthcheck", err}
		}
	}
	if p.routes, err = newRouter(c); err != nil {
		return nil, &settingError{"routes", err}
	}
	return p, p.compileVerdicts()
}

// parseURL does not repeat the URL in its error, since that may hold a password.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it must be a URL that starts with http:// or https://")
	}
	return u, nil
}

func join(base, path string) string {
	if path == "" || path[0] == '?' {
		return base + path
	}
	return strings.TrimSuffix(base, "/") + "/" + strings.TrimPrefix(path, "/")
}
