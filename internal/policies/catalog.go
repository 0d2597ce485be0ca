package policies

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/units"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Config explains one of Kafka's topic configs.
type Config struct {
	Name, Label, Help string
	Choices           []string
}

// Common lists the configs that most policies are made of.
var Common = []Config{
	{kafkacore.CleanupPolicy, "Cleanup", "compact keeps the latest record of each key. delete drops old records, whatever their key.", []string{"compact", "delete", "compact,delete"}},
	{kafkacore.RetentionMs, "Keep records for", "Such as 7d, 12h or unlimited. Counts only if cleanup deletes.", nil},
	{kafkacore.RetentionBytes, "Keep at most", "For each partition, such as 10 GiB or unlimited. Counts only if cleanup deletes.", nil},
	{kafkacore.DeleteRetentionMs, "Keep tombstones for", "A reader that is away for longer can miss a delete. Counts only if cleanup compacts.", nil},
	{"min.compaction.lag.ms", "Keep history for", "Compaction spares younger records, so past states stay exact this far back.", nil},
	{"message.timestamp.type", "Timestamps", "CreateTime is the producer's clock, LogAppendTime the broker's.", []string{"CreateTime", "LogAppendTime"}},
	{"segment.ms", "Start a new segment after", "Kafka cleans whole segments, and does not compact the one it is writing.", nil},
	{"segment.bytes", "Start a new segment at", "Smaller segments are cleaned sooner, but make more files.", nil},
	{"max.message.bytes", "Largest batch", "Kafka refuses a record or a batch above this size, after compression.", nil},
	{"min.insync.replicas", "Replicas a write needs", "With fewer in sync, Kafka refuses writes rather than risk them.", nil},
}

// Preset is a policy for one use of a topic.
type Preset struct {
	Name, Label, Help string
	Configs           map[string]string
}

// Presets lists the ready-made policies.
var Presets = []Preset{
	{"table", "Table", "Keeps the latest value of each key, for ever.", map[string]string{kafkacore.CleanupPolicy: "compact"}},
	{"log", "Log", "Keeps every record for 7 days.", map[string]string{kafkacore.CleanupPolicy: "delete", kafkacore.RetentionMs: "7d"}},
	{"expiring-table", "Table with expiry", "Keeps each key until 30 days after its last write.", map[string]string{kafkacore.CleanupPolicy: "compact,delete", kafkacore.RetentionMs: "30d"}},
}

// Compose lays configs, as people type them, over a preset's, and returns them
// in Kafka's form. The preset may be empty; a nil value resets its config.
func Compose(preset string, configs kafkacore.PolicyChange) (kafkacore.PolicyChange, error) {
	change := kafkacore.PolicyChange{}
	if i := slices.IndexFunc(Presets, func(p Preset) bool { return strings.EqualFold(p.Name, preset) }); i >= 0 {
		change = kafkacore.SetConfigs(Presets[i].Configs)
	} else if preset != "" {
		return nil, problem.New(problem.Unprocessable, "there is no preset %q: use table, log or expiring-table", preset)
	}
	maps.Copy(change, configs)
	for _, name := range slices.Sorted(maps.Keys(change)) {
		if change[name] == nil {
			continue
		}
		value, err := parse(name, *change[name])
		if err != nil {
			return nil, problem.New(problem.Unprocessable, "%s: %w", name, err)
		}
		change[name] = &value
	}
	return change, nil
}

const unlimited = "unlimited"

// noLimit is how Kafka writes "unlimited" in a config.
func noLimit(name string) string {
	if strings.HasPrefix(strings.TrimPrefix(name, "local."), "retention.") {
		return "-1"
	}
	return strconv.FormatInt(math.MaxInt64, 10)
}

func isDuration(name string) bool { return strings.HasSuffix(name, ".ms") }
func isSize(name string) bool     { return strings.HasSuffix(name, ".bytes") }

// parse reads "7d", "1 GiB" and "unlimited". A bare number is in Kafka's unit.
func parse(name, text string) (string, error) {
	text = strings.TrimSpace(text)
	if name == kafkacore.CleanupPolicy {
		words := strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " "))
		slices.Sort(words)
		text = strings.Join(slices.Compact(words), ",")
	}
	n, notNumber := strconv.ParseInt(text, 10, 64)
	var err error
	switch {
	case !isDuration(name) && !isSize(name):
		return text, nil
	case strings.EqualFold(text, unlimited):
		return noLimit(name), nil
	case notNumber == nil:
	case strings.IndexFunc(text, func(r rune) bool { return r >= 'A' && r <= 'z' }) < 0:
		err = fmt.Errorf("%q is not a whole number and has no unit", text)
	case isSize(name):
		var size units.Size
		size, err = units.ParseSize(text)
		n = int64(size)
	default:
		var duration units.Duration
		duration, err = units.ParseDuration(text)
		n = time.Duration(duration).Milliseconds()
	}
	return strconv.FormatInt(n, 10), err
}

// Human writes a config's value as people read it. Nothing is rounded, so it
// parses back to the same value.
func Human(name, value string) string {
	n, err := strconv.ParseInt(value, 10, 64)
	switch {
	case name == kafkacore.CleanupPolicy:
		value, _ = parse(name, value)
	case err != nil || !isDuration(name) && !isSize(name):
	case value == noLimit(name):
		return unlimited
	case n <= 0:
	case isSize(name):
		unit := 0
		for ; n%1024 == 0 && unit < 4; unit++ {
			n /= 1024
		}
		return fmt.Sprint(n, " ", []string{"B", "KiB", "MiB", "GiB", "TiB"}[unit])
	case n < math.MaxInt64/int64(time.Millisecond):
		return units.Duration(time.Duration(n) * time.Millisecond).String()
	}
	return value
}

// Summary says in a sentence what Kafka keeps under a policy.
func Summary(p kafkacore.Policy) string {
	var limits []string
	if p.Int(kafkacore.RetentionMs) >= 0 {
		limits = append(limits, "for "+humanOf(p, kafkacore.RetentionMs))
	}
	if p.Int(kafkacore.RetentionBytes) >= 0 {
		limits = append(limits, "up to "+humanOf(p, kafkacore.RetentionBytes)+" a partition")
	}
	what := "every record"
	if p.Compacts() {
		what = "the latest value of each key"
	}
	if !p.Deletes() {
		limits = nil
	}
	return fmt.Sprintf("Kafka keeps %s %s.", what, cmp.Or(strings.Join(limits, " and "), "for ever"))
}

func humanOf(p kafkacore.Policy, name string) string { return Human(name, p[name].Value) }
