package kafkacore

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/IBM/sarama"
	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSettingsFile = 8 << 20

var lineEnd = regexp.MustCompile(`[ \t\x{a0}]*(\r+\n?|\n|$)`)

// ReadProperties reads a Java properties file, such as the client.properties
// of Kafka's own tools, in UTF-8, UTF-16 or Latin-1.
func ReadProperties(path string) (map[string]string, error) {
	data, err := readSettingsFile(path)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil && !utf8.Valid(data) {
		data, err = charmap.ISO8859_1.NewDecoder().Bytes(data)
	}
	if err != nil || slices.Contains(data, 0) {
		return nil, fmt.Errorf("%s is not text; save it as UTF-8", path)
	}
	// A space that nobody sees after a backslash would end a continued line.
	data = lineEnd.ReplaceAll(data, []byte("\n"))
	loaded, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return loaded.Map(), nil
}

func readSettingsFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxSettingsFile+1))
	if len(data) > maxSettingsFile {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxSettingsFile>>20)
	}
	return data, err
}

// tune applies the properties that are not about security.
func tune(conf *sarama.Config, props map[string]string) error {
	producer, consumer, group := &conf.Producer, &conf.Consumer, &conf.Consumer.Group
	setters := map[string]func(string) error{
		"client.id":                          setText(&conf.ClientID),
		"socket.connection.setup.timeout.ms": setMillis(&conf.Net.DialTimeout),

		"compression.type": setChoice(&producer.Compression, map[string]sarama.CompressionCodec{
			"none": sarama.CompressionNone, "gzip": sarama.CompressionGZIP, "snappy": sarama.CompressionSnappy,
			"lz4": sarama.CompressionLZ4, "zstd": sarama.CompressionZSTD,
		}),
		"delivery.timeout.ms": setMillis(&producer.Timeout),

		"client.rack":               setText(&conf.RackID),
		"metadata.max.age.ms":       setMillis(&conf.Metadata.RefreshFrequency),
		"fetch.min.bytes":           setNumber(&consumer.Fetch.Min),
		"fetch.max.bytes":           setNumber(&consumer.Fetch.MaxBytes),
		"fetch.max.wait.ms":         setMillis(&consumer.MaxWaitTime),
		"max.partition.fetch.bytes": setNumber(&consumer.Fetch.Default),
		"group.instance.id":         setText(&group.InstanceId),
		"session.timeout.ms":        setMillis(&group.Session.Timeout),
		"heartbeat.interval.ms":     setMillis(&group.Heartbeat.Interval),
	}
	given := func(name string) bool { return strings.TrimSpace(props[name]) != "" }
	for _, name := range slices.Sorted(maps.Keys(setters)) {
		if !given(name) {
			continue
		}
		if err := setters[name](strings.TrimSpace(props[name])); err != nil {
			return fmt.Errorf("%s is %q: %w", name, props[name], err)
		}
	}
	if given("session.timeout.ms") && !given("heartbeat.interval.ms") {
		group.Heartbeat.Interval = min(group.Heartbeat.Interval, group.Session.Timeout/3)
	}
	return nil
}

func setText(field *string) func(string) error {
	return func(value string) error {
		*field = value
		return nil
	}
}

func setChoice[T any](field *T, choices map[string]T) func(string) error {
	return func(value string) error {
		choice, ok := choices[strings.ToLower(value)]
		if !ok {
			return fmt.Errorf("use one of %s", strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
		}
		*field = choice
		return nil
	}
}

func setNumber(field *int32) func(string) error {
	return func(value string) error {
		n, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			return errors.New("use a whole number from 0 to 2147483647")
		}
		*field = int32(n)
		return nil
	}
}

func setMillis(field *time.Duration) func(string) error {
	return func(value string) error {
		var millis int32
		err := setNumber(&millis)(value)
		*field = time.Duration(millis) * time.Millisecond
		return err
	}
}
