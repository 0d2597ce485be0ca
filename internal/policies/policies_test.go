package policies_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/internal/policies"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

func TestShownValuesParseBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"retention.ms", "retention.bytes", "local.retention.ms", "flush.ms", "segment.bytes"}).Draw(t, "name")
		value := fmt.Sprint(rapid.Int64Range(-2, math.MaxInt64).Draw(t, "value"))
		shown := policies.Human(name, value)
		change, err := policies.Compose("", kafkacore.PolicyChange{name: &shown})
		if err != nil || *change[name] != value {
			t.Fatalf("%s shows as %q, which does not parse back (%v)", value, shown, err)
		}
	})
}

func TestUnclearValuesAreRefused(t *testing.T) {
	for _, config := range []string{"retention.ms=", "retention.ms=1.000", "retention.ms=1,5d", "retention.ms=1 GiB", "retention.ms=1M", "retention.bytes=1.000", "retention.bytes=1,5 GB", "retention.bytes=7d"} {
		name, value, _ := strings.Cut(config, "=")
		if change, err := policies.Compose("", kafkacore.PolicyChange{name: &value}); err == nil {
			t.Errorf("%s was read as %s", config, *change[name])
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "no policies",
		"policies:\n- topic: a":                `line 2: unknown key "topic"`,
		"policies:\n- configs:\n    flush.ms:": "line 3: flush.ms has no value",
		"policies:\n- configs: {a: {b: 1}}":    "a must be a value or a list",
		"policies:\n- configs: {a: 1, a: 2}":   `"a" already defined`,
	} {
		if _, err := policies.Parse([]byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("policies:\n- topics: [a, b*]\n  partitions: 3\n  configs: &shared {retention.ms: 7d, cleanup.policy: [compact, delete], segment.ms: null}\n- topics: c, d\n  configs: {<<: *shared}\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if rules, err := policies.Parse(text); (err == nil) != (len(rules) > 0) {
			t.Fatalf("got %v, %v", rules, err)
		}
	})
}
