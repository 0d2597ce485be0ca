package forward

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Env is what dafka-consumer's environment variables describe.
type Env struct {
	Config
	Kafka kafkacore.Config // without Brokers if KAFKA_BROKER is not set
}

// variables names the variable behind each setting that New checks.
var variables = map[string]string{
	"group": "GROUP_ID", "target": "TARGET_BASE_URL", "routes": "TOPICS_ROUTES", "healthcheck": "TARGET_HEALTHCHECK",
	"from": "AUTO_OFFSET_RESET", "body-headers": "BODY_HEADERS_PATHS", "buckets": "PROMETHEUS_BUCKETS",
	"retry-when": "RETRY_PROCESS_WHEN_STATUS_CODE_MATCH", "dead-letter-when": "PRODUCE_TO_DEAD_LETTER_TOPIC_WHEN_STATUS_CODE_MATCH",
}

// FromEnv reads dafka-consumer's variables through a function such as
// os.Getenv. Its error names each variable that is wrong.
func FromEnv(getenv func(string) string) (Env, error) {
	e := environment{getenv: getenv}
	env := Env{Kafka: e.kafka()}
	env.Config = Config{
		Group: e.text(variables["group"]), Target: e.text(variables["target"]), Routes: e.routes(variables["routes"]),
		From: e.text(variables["from"]), DeadLetterTopic: e.text("DEAD_LETTER_TOPIC"), Healthcheck: e.text(variables["healthcheck"]),
		Parallelism: cmp.Or(e.number("KAFKA_MAX_POLL_RECORDS"), e.number("MAX_POLL_RECORDS"), defaultParallelism),
		Timeout:     e.millis("TARGET_TIMEOUT_MS"),
		RetryWhen:   e.text(variables["retry-when"]), DeadLetterWhen: e.text(variables["dead-letter-when"]),
		PickField: e.text("RECORD_PICK_FIELD"), BodyHeaders: e.list(variables["body-headers"]),
		CommitInterval: cmp.Or(e.millis("COMMIT_INTERVAL_MS"), 5*time.Second),
		SessionTimeout: e.millis("SESSION_TIMEOUT"),
		DrainTimeout:   cmp.Or(e.millis("KAFKA_POLL_INTERVAL_MS"), 5*time.Minute),
		Buckets:        e.numbers(variables["buckets"]),
	}
	env.Retry.Attempts, env.Retry.MaxDuration = e.number("RETRY_POLICY_MAX_RETRIES"), e.millis("RETRY_POLICY_MAX_DURATION_MS")
	const backoff = "RETRY_POLICY_EXPONENTIAL_BACKOFF"
	if n := e.numbers(backoff); len(n) == 3 && n[0] > 0 && n[1] >= n[0] && n[1] < 1e12 && n[2] >= 1 {
		env.Retry.Delay, env.Retry.MaxDelay = time.Duration(n[0]*float64(time.Millisecond)), time.Duration(n[1]*float64(time.Millisecond))
		env.Retry.Factor = n[2]
	} else if len(n) > 0 {
		e.fail(backoff, "use the first delay, the longest delay and a factor of 1 or more, such as 50,5000,10")
	}
	switch strings.ToLower(e.text("TARGET_PROCESS_TYPE")) {
	case "batch":
		env.BatchSize, env.Parallelism, env.BodyHeaders = env.Parallelism, 1, nil
	case "", "stream":
	default:
		e.fail("TARGET_PROCESS_TYPE", "use stream or batch")
	}
	if _, err := env.compile(); len(e.errs) == 0 && err != nil {
		if setting, ok := errors.AsType[*settingError](err); ok {
			setting.setting = variables[setting.setting]
		}
		return env, err
	}
	return env, errors.Join(e.errs...)
}

// environment reads variables and collects what is wrong with them.
type environment struct {
	getenv func(string) string
	errs   []error
}

func (e *environment) fail(name, format string, args ...any) {
	e.errs = append(e.errs, invalid(name, format, args...))
}

func (e *environment) text(name string) string { return strings.TrimSpace(e.getenv(name)) }

func (e *environment) list(name string) (items []string) {
	for item := range strings.SplitSeq(e.text(name), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// number returns 0 for a variable that is not set.
func (e *environment) number(name string) int {
	text := e.text(name)
	n, err := strconv.ParseInt(text, 10, 32)
	if text != "" && (err != nil || n < 1) {
		e.fail(name, "%q is not a whole number of 1 or more", text)
	}
	return int(n)
}

func (e *environment) millis(name string) time.Duration {
	return time.Duration(e.number(name)) * time.Millisecond
}

func (e *environment) numbers(name string) (numbers []float64) {
	for _, item := range e.list(name) {
		n, err := strconv.ParseFloat(item, 64)
		if err != nil {
			e.fail(name, "%q is not a number", item)
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}

// secret reads a variable, or else the file that its _FILE_PATH twin names.
func (e *environment) secret(name string) string {
	path := e.text(name + "_FILE_PATH")
	if value := e.getenv(name); value != "" || path == "" {
		return value
	}
	content, err := os.ReadFile(path)
	if err != nil {
		e.fail(name+"_FILE_PATH", "%w", err)
	}
	return strings.TrimRight(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n")
}

func (e *environment) kafka() kafkacore.Config {
	config := kafkacore.Config{Brokers: e.list("KAFKA_BROKER")}
	// A typing mistake must not mean a connection in the clear.
	switch use := strings.ToLower(e.text("USE_SASL_AUTH")); use {
	case "true":
	case "", "false":
		return config
	default:
		e.fail("USE_SASL_AUTH", "%q is neither true nor false", use)
		return config
	}
	config.Properties = map[string]string{
		"security.protocol": "SASL_SSL", "sasl.mechanism": cmp.Or(e.text("SASL_MECHANISM"), "PLAIN"),
		"sasl.username": e.text("SASL_USERNAME"), "sasl.password": e.secret("SASL_PASSWORD"),
	}
	if config.Properties["sasl.username"] == "" || config.Properties["sasl.password"] == "" {
		e.fail("USE_SASL_AUTH", "it needs SASL_USERNAME, and SASL_PASSWORD or SASL_PASSWORD_FILE_PATH")
	}
	if path := e.text("TRUSTSTORE_FILE_PATH"); path != "" {
		config.Properties["ssl.truststore.location"], config.Properties["ssl.truststore.password"] = path, e.secret("TRUSTSTORE_PASSWORD")
	}
	return config
}

// routes reads "pattern:path,…". A comma or colon inside brackets belongs to its pattern.
func (e *environment) routes(name string) (routes []Route) {
	for rest := e.text(name); strings.Trim(rest, ", \t\r\n") != ""; {
		rest = strings.TrimLeft(rest, ", \t\r\n")
		end := patternEnd(rest)
		if end == len(rest) || rest[end] != ':' {
			e.fail(name, "%q is not topic:path, or has an open bracket", rest[:end])
			return nil
		}
		path, after, _ := strings.Cut(rest[end+1:], ",")
		routes = append(routes, Route{strings.TrimSpace(rest[:end]), strings.TrimSpace(path)})
		rest = after
	}
	return routes
}

func patternEnd(text string) int {
	depth, inClass := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '(' || c == '{':
			depth++
		case c == ')' || c == '}':
			depth--
		case depth <= 0 && (c == ':' || c == ','):
			return i
		}
	}
	return len(text)
}
