package kafkacore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

// BindOptions holds what declared publishers share.
type BindOptions struct {
	// Config is the lowest layer of every publisher's settings.
	Config Config
	// Properties are laid over it for the publisher with that id.
	Properties map[string]map[string]string
	// Codecs are your own, by the name that a tag gives. Each is a codec.Codec of its field's type.
	Codecs map[string]any
	// Lookup resolves ${name}. By default it reads the environment variable of
	// that name, else its upper-case form with _ for . and -.
	Lookup func(name string) (string, bool)
	// KeepClientID leaves client ids as they are set. Otherwise each gets a unique ending.
	KeepClientID bool
	Publisher    PublisherOptions
}

// Bound holds the publishers that Bind has opened.
type Bound struct {
	publishers []declarable
	clusters   []*Cluster
}

// declarable is any *Publisher.
type declarable interface {
	declare(c *Cluster, d *declaration, options *BindOptions) error
	Flush(context.Context) error
	Close(context.Context) error
}

// declaration is a field's tags, with their placeholders resolved.
type declaration struct {
	topic, id, brokers, properties, key, value, password, salt string
}

// Bind opens a publisher for each *Publisher field of a struct, as its tags declare:
//
//	topic           the topic (required)
//	id              the entry of BindOptions.Properties to use; by default the field's name
//	brokers         its own bootstrap servers
//	properties      its own Java client properties, as name=value;name=value
//	key, value      codecs: string, bytes, long, integer, json, lenient-json or one of
//	                BindOptions.Codecs. By default strings and bytes go as they are, int64
//	                and int32 as Java's long and integer, and any other type as JSON
//	password, salt  encrypt the values as Deckard does
//
// Every tag may hold ${name} or ${name:default}. Bind contacts no broker, and
// sets no field unless all are in order.
func Bind(target any, options BindOptions) (*Bound, error) {
	pointer := reflect.ValueOf(target)
	if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
		return nil, fmt.Errorf("publishers are declared in a struct, and Bind takes a pointer to it, not %T", target)
	}
	bound := &Bound{}
	var fields []reflect.Value
	var failures error
	for field, value := range pointer.Elem().Fields() {
		_, tagged := field.Tag.Lookup("topic")
		if !tagged && !field.Type.Implements(reflect.TypeFor[declarable]()) {
			continue
		}
		if err := bound.open(field, &options); err != nil {
			failures = errors.Join(failures, fmt.Errorf("field %s: %w", field.Name, err))
		}
		fields = append(fields, value)
	}
	if len(fields) == 0 {
		failures = fmt.Errorf("%T has no field of type *Publisher", target)
	}
	if failures != nil {
		return nil, errors.Join(failures, bound.Close(context.Background()))
	}
	for i, field := range fields {
		field.Set(reflect.ValueOf(bound.publishers[i]))
	}
	return bound, nil
}

func (b *Bound) open(field reflect.StructField, options *BindOptions) error {
	if !field.IsExported() || field.Type.Kind() != reflect.Pointer || !field.Type.Implements(reflect.TypeFor[declarable]()) {
		return errors.New("a declared publisher is an exported field of type *Publisher")
	}
	d, err := readDeclaration(field, options.Lookup)
	if err != nil {
		return err
	}
	config, err := d.config(options)
	if err != nil {
		return err
	}
	cluster, err := Connect(config)
	if err != nil {
		return err
	}
	b.clusters = append(b.clusters, cluster)
	publisher := reflect.New(field.Type.Elem()).Interface().(declarable)
	if err := publisher.declare(cluster, d, options); err != nil {
		return err
	}
	b.publishers = append(b.publishers, publisher)
	return nil
}

// Flush flushes every publisher.
func (b *Bound) Flush(ctx context.Context) (err error) {
	for _, publisher := range b.publishers {
		err = errors.Join(err, publisher.Flush(ctx))
	}
	return err
}

// Close flushes and closes every publisher, and their connections.
func (b *Bound) Close(ctx context.Context) (err error) {
	for _, publisher := range b.publishers {
		err = errors.Join(err, publisher.Close(ctx))
	}
	for _, cluster := range b.clusters {
		cluster.Close()
	}
	return err
}

func readDeclaration(field reflect.StructField, lookup func(string) (string, bool)) (_ *declaration, err error) {
	tag := func(name string) string {
		text, present := field.Tag.Lookup(name)
		text, unresolved := resolvePlaceholders(text, lookup)
		// An empty password, above all, must not pass for "no encryption".
		if present && text == "" && name != "properties" || name == "topic" && !present {
			unresolved = errors.New("is empty or missing")
		}
		if unresolved != nil {
			err = errors.Join(err, fmt.Errorf("the tag %s %w", name, unresolved))
		}
		return text
	}
	d := &declaration{
		topic: tag("topic"), id: cmp.Or(tag("id"), field.Name), brokers: tag("brokers"), properties: tag("properties"),
		key: tag("key"), value: tag("value"), password: tag("password"), salt: tag("salt"),
	}
	if err == nil && (d.password == "") != (d.salt == "") {
		err = errors.New("encryption needs both tags, password and salt")
	}
	return d, err
}

var declaredPlaceholder = regexp.MustCompile(`\$\{[^{}]*\}`)

func resolvePlaceholders(text string, lookup func(string) (string, bool)) (_ string, err error) {
	if lookup == nil {
		lookup = lookupRelaxed
	}
	if strings.Contains(declaredPlaceholder.ReplaceAllString(text, ""), "${") {
		return text, errors.New("has a ${ that is not closed, or one inside another")
	}
	text = declaredPlaceholder.ReplaceAllStringFunc(text, func(placeholder string) string {
		name, fallback, hasFallback := strings.Cut(placeholder[2:len(placeholder)-1], ":")
		if value, found := lookup(name); found {
			return value
		}
		if !hasFallback {
			err = fmt.Errorf("names ${%s}, which is not set", name)
			return placeholder
		}
		return fallback
	})
	return text, err
}

func lookupRelaxed(name string) (string, bool) {
	if value, found := os.LookupEnv(name); found {
		return value, true
	}
	return os.LookupEnv(strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(name)))
}

// config layers the settings as Deckard does: shared, by id, declared, generated.
func (d *declaration) config(options *BindOptions) (Config, error) {
	declared := map[string]string{}
	for property := range strings.SplitSeq(d.properties, ";") {
		name, value, found := strings.Cut(property, "=")
		if found {
			declared[strings.TrimSpace(name)] = strings.TrimSpace(value)
		} else if strings.TrimSpace(property) != "" {
			return Config{}, errors.New("the tag properties is not of the form name=value;name=value")
		}
	}
	if d.brokers != "" {
		declared["bootstrap.servers"] = d.brokers
	}
	config := options.Config.With(options.Properties[d.id]).With(declared)
	if !options.KeepClientID {
		config.ClientID = cmp.Or(config.ClientID, config.Properties["client.id"], "tidemark") + "-" + d.topic + "-" + strings.ToLower(rand.Text()[:8])
	}
	return config, nil
}

func (p *Publisher[K, V]) declare(c *Cluster, d *declaration, options *BindOptions) (err error) {
	if p.keys, err = namedCodec[K](d.key, options.Codecs); err != nil {
		return err
	}
	if p.values, err = namedCodec[V](d.value, options.Codecs); err != nil {
		return err
	}
	if d.password != "" {
		if p.values, err = codec.Encrypted(p.values, d.password, d.salt); err != nil {
			return err
		}
	}
	return p.open(c, d.topic, options.Publisher)
}

func namedCodec[T any](name string, own map[string]any) (codec.Codec[T], error) {
	if name == "" {
		// A named type, such as type OrderID string, must not become quoted JSON unasked.
		byKind := map[reflect.Kind]string{reflect.String: "string", reflect.Int64: "long", reflect.Int32: "integer"}
		kind := reflect.TypeFor[T]()
		if name = cmp.Or(byKind[kind.Kind()], "json"); kind == reflect.TypeFor[[]byte]() {
			name = "bytes"
		}
	}
	codecs := map[string]any{
		"string": converted[T](codec.String()), "long": converted[T](codec.Long()), "integer": converted[T](codec.Integer()),
		"bytes": codec.Bytes(), "json": codec.JSON[T](), "lenient-json": codec.LenientJSON[T](),
	}
	maps.Copy(codecs, own)
	found := codecs[name]
	if found == nil {
		return nil, fmt.Errorf("there is no codec named %q", name)
	}
	typed, ok := found.(codec.Codec[T])
	if !ok {
		return nil, fmt.Errorf("the codec %q does not encode %s", name, reflect.TypeFor[T]())
	}
	return typed, nil
}

// converted lets a codec of U encode T, if that is U by another name.
func converted[T, U any](inner codec.Codec[U]) any {
	to := reflect.TypeFor[U]()
	if reflect.TypeFor[T]().Kind() != to.Kind() {
		return inner
	}
	return codec.Custom(func(value T) ([]byte, error) {
		return inner.Encode(reflect.ValueOf(value).Convert(to).Interface().(U))
	}, nil)
}
