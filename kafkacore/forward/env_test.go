package forward_test

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/forward"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

func fromEnv(more map[string]string) (forward.Env, error) {
	variables := map[string]string{"KAFKA_BROKER": "a:9092, b:9092", "GROUP_ID": "g", "TARGET_BASE_URL": "http://target:2000/", "TOPICS_ROUTES": "foo:consume"}
	maps.Copy(variables, more)
	return forward.FromEnv(func(name string) string { return variables[name] })
}

func TestEveryVariable(t *testing.T) {
	password := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(password, []byte("s3cret \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := fromEnv(map[string]string{
		"TOPICS_ROUTES":     "foo:consume, ^([^.,:]+).bar:/v1/bars:add,\n(?:a|b){1,2}:x,",
		"DEAD_LETTER_TOPIC": "dead", "TARGET_HEALTHCHECK": "/alive", "TARGET_TIMEOUT_MS": "1000", "RETRY_POLICY_MAX_DURATION_MS": "2000",
		"KAFKA_POLL_INTERVAL_MS": "3000", "SESSION_TIMEOUT": "6000", "COMMIT_INTERVAL_MS": "100", "MAX_POLL_RECORDS": "7", "POLL_TIMEOUT": "1000",
		"RETRY_POLICY_MAX_RETRIES": "3", "RETRY_POLICY_EXPONENTIAL_BACKOFF": "5, 500, 3", "RETRY_PROCESS_WHEN_STATUS_CODE_MATCH": "511",
		"PRODUCE_TO_DEAD_LETTER_TOPIC_WHEN_STATUS_CODE_MATCH": "428", "BODY_HEADERS_PATHS": "a,b", "RECORD_PICK_FIELD": "data",
		"USE_PROMETHEUS": "true", "PROMETHEUS_BUCKETS": "0.5,2", "AUTO_OFFSET_RESET": "earliest",
		"USE_SASL_AUTH": "TRUE", "SASL_MECHANISM": "SCRAM-SHA-512", "SASL_USERNAME": "svc", "SASL_PASSWORD_FILE_PATH": password,
		"TRUSTSTORE_FILE_PATH": "trust.jks", "TRUSTSTORE_PASSWORD": "changeit",
	})
	want := forward.Env{
		Config: forward.Config{
			Group: "g", Target: "http://target:2000/", From: "earliest", DeadLetterTopic: "dead", Healthcheck: "/alive",
			Routes:      []forward.Route{{Topics: "foo", Path: "consume"}, {Topics: "^([^.,:]+).bar", Path: "/v1/bars:add"}, {Topics: "(?:a|b){1,2}", Path: "x"}},
			Parallelism: 7, Timeout: time.Second, RetryWhen: "511", DeadLetterWhen: "428", PickField: "data", BodyHeaders: []string{"a", "b"},
			Retry:          worker.Retry{Attempts: 3, Delay: 5 * time.Millisecond, MaxDelay: 500 * time.Millisecond, Factor: 3, MaxDuration: 2 * time.Second},
			CommitInterval: 100 * time.Millisecond, SessionTimeout: 6 * time.Second, DrainTimeout: 3 * time.Second, Buckets: []float64{0.5, 2},
		},
		Kafka: kafkacore.Config{Brokers: []string{"a:9092", "b:9092"}, Properties: map[string]string{
			"security.protocol": "SASL_SSL", "sasl.mechanism": "SCRAM-SHA-512", "sasl.username": "svc", "sasl.password": "s3cret ",
			"ssl.truststore.location": "trust.jks", "ssl.truststore.password": "changeit",
		}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
	if got, err := fromEnv(map[string]string{"TARGET_PROCESS_TYPE": "batch", "KAFKA_MAX_POLL_RECORDS": "9"}); err != nil || got.BatchSize != 9 || got.Parallelism != 1 {
		t.Errorf("batch: got %#v, %v", got, err)
	}
}

func TestWrongVariableIsNamed(t *testing.T) {
	for _, wrong := range [][2]string{
		{"GROUP_ID", ""}, {"TARGET_BASE_URL", ""}, {"TARGET_BASE_URL", "user:hunter2@target:2000"},
		{"TOPICS_ROUTES", ""}, {"TOPICS_ROUTES", "foo"}, {"TOPICS_ROUTES", "foo,bar:x"}, {"TOPICS_ROUTES", "(foo:x"}, {"TOPICS_ROUTES", "*:x"}, {"TOPICS_ROUTES", "a)|(b:x"},
		{"TARGET_TIMEOUT_MS", "5s"}, {"MAX_POLL_RECORDS", "0"}, {"RETRY_POLICY_EXPONENTIAL_BACKOFF", "50,5000"}, {"RETRY_POLICY_EXPONENTIAL_BACKOFF", "50,10,2"},
		{"RETRY_PROCESS_WHEN_STATUS_CODE_MATCH", "5["}, {"PRODUCE_TO_DEAD_LETTER_TOPIC_WHEN_STATUS_CODE_MATCH", "4xx"},
		{"PROMETHEUS_BUCKETS", "2,1"}, {"USE_SASL_AUTH", "yes"}, {"USE_SASL_AUTH", "true"}, {"TARGET_PROCESS_TYPE", "bulk"}, {"TARGET_HEALTHCHECK", "ftp://target"},
	} {
		_, err := fromEnv(map[string]string{wrong[0]: wrong[1]})
		if err == nil || !strings.HasPrefix(err.Error(), wrong[0]+": ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s=%s gives %v", wrong[0], wrong[1], err)
		}
	}
}
