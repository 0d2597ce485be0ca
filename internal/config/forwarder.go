package config

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/secret"
	"github.com/tidemark-kafka/tidemark/internal/units"
	"github.com/tidemark-kafka/tidemark/kafkacore/forward"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

// Forwarder is a forward.Config as the file spells it. It has no flags, and no
// page can set it.
type Forwarder struct {
	Name            string                  `yaml:"name"`
	Group           string                  `yaml:"group"` // the name, by default
	Target          secret.Value            `yaml:"target"`
	Routes          []forward.Route         `yaml:"routes"`
	From            string                  `yaml:"from"`
	DeadLetterTopic string                  `yaml:"dead-letter-topic"`
	Healthcheck     secret.Value            `yaml:"healthcheck"`
	Headers         map[string]secret.Value `yaml:"headers"`
	Parallelism     int                     `yaml:"parallelism"`
	Timeout         units.Duration          `yaml:"timeout"`
	RetryWhen       string                  `yaml:"retry-when"`
	DeadLetterWhen  string                  `yaml:"dead-letter-when"`
	Retry           Retry                   `yaml:"retry"`
	BatchSize       int                     `yaml:"batch-size"`
	PickField       string                  `yaml:"pick-field"`
	BodyHeaders     []string                `yaml:"body-headers"`
	CommitInterval  units.Duration          `yaml:"commit-interval"`
	SessionTimeout  units.Duration          `yaml:"session-timeout"`
	DrainTimeout    units.Duration          `yaml:"drain-timeout"`
}

// Retry is a worker.Retry as the file spells it.
type Retry struct {
	Attempts    int            `yaml:"attempts"`
	Delay       units.Duration `yaml:"delay"`
	Factor      float64        `yaml:"factor"`
	MaxDelay    units.Duration `yaml:"max-delay"`
	MaxDuration units.Duration `yaml:"max-duration"`
}

// Config returns the settings in the library's form, secrets included.
func (f Forwarder) Config() forward.Config {
	headers := map[string]string{}
	for name, value := range f.Headers {
		headers[name] = string(value)
	}
	return forward.Config{
		Group: cmp.Or(f.Group, f.Name), Target: string(f.Target), Routes: f.Routes, From: f.From,
		DeadLetterTopic: f.DeadLetterTopic, Healthcheck: string(f.Healthcheck), Headers: headers,
		Parallelism: f.Parallelism, Timeout: time.Duration(f.Timeout), RetryWhen: f.RetryWhen, DeadLetterWhen: f.DeadLetterWhen,
		Retry: worker.Retry{
			Attempts: f.Retry.Attempts, Delay: time.Duration(f.Retry.Delay), Factor: f.Retry.Factor,
			MaxDelay: time.Duration(f.Retry.MaxDelay), MaxDuration: time.Duration(f.Retry.MaxDuration),
		},
		BatchSize: f.BatchSize, PickField: f.PickField, BodyHeaders: f.BodyHeaders,
		CommitInterval: time.Duration(f.CommitInterval), SessionTimeout: time.Duration(f.SessionTimeout), DrainTimeout: time.Duration(f.DrainTimeout),
		Logger: slog.With("forwarder", f.Name),
	}
}
