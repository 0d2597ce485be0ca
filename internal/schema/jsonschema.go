package schema

import (
	"bytes"
	"errors"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// jsonSchema compiles on the first write, since reading does not need it.
type jsonSchema func() (*jsonschema.Schema, error)

func newJSONSchema(text string, references []Source) jsonSchema {
	return sync.OnceValues(func() (*jsonschema.Schema, error) {
		const root = "registry:///subject"
		compiler := jsonschema.NewCompiler()
		compiler.DefaultDraft(jsonschema.Draft7)
		compiler.UseLoader(sourceLoader(append([]Source{{root, text}}, references...)))
		return compiler.Compile(root)
	})
}

// sourceLoader stands in for the default loader, so that a $ref reaches only
// the schema's registered references, never a file or a host.
type sourceLoader []Source

func (sources sourceLoader) Load(url string) (any, error) {
	var best Source
	for _, source := range sources {
		if len(source.Name) > len(best.Name) && strings.HasSuffix("/"+url, "/"+strings.TrimLeft(source.Name, "./")) {
			best = source
		}
	}
	if best.Name == "" {
		return nil, errors.New("it is not among the schema's references")
	}
	return jsonschema.UnmarshalJSON(strings.NewReader(best.Text))
}

func (jsonSchema) decode(dst, payload []byte) ([]byte, string, error) {
	if !rawjson.Valid(payload) {
		return nil, "", errors.New("it is not JSON")
	}
	return append(dst, payload...), "", nil
}

func (compiled jsonSchema) encode(dst, json []byte, _ string) ([]byte, error) {
	schema, err := compiled()
	if err != nil {
		return nil, err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(json))
	if err != nil {
		return nil, err
	}
	if err := schema.Validate(value); err != nil {
		// The first line names only our made-up address of the schema.
		_, faults, _ := strings.Cut(err.Error(), "\n- ")
		return nil, errors.New(strings.Join(strings.Fields(faults), " "))
	}
	return append(dst, json...), nil
}
