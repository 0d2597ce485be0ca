package schema

import (
	"cmp"
	"strings"
	"sync"

	"github.com/twmb/avro"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// avroType is a parsed Avro schema with its names resolved.
//
// The library parses and checks schemas. Values go straight between bytes and
// JSON here, because the library's Go values lose a decimal's scale and a
// union's branch, and cost an allocation a field.
type avroType struct {
	*avro.SchemaNode
	tag      string // its name as a union's branch
	logical  logicalType
	element  *avroType // of an array or a map
	fields   []avroField
	position map[string]int // of each field
	branches []*avroType
	tagged   bool // two branches look alike in JSON, so values name theirs
}

type avroField struct {
	name     string
	prefix   []byte // "name":
	kind     *avroType
	fallback func() ([]byte, error) // the encoded default, if there is one
}

func compileAvro(text string, references []Source) (*avroType, error) {
	var cache avro.SchemaCache
	for _, reference := range references {
		if _, err := cache.Parse(reference.Text); err != nil {
			return nil, err
		}
	}
	parsed, err := cache.Parse(text)
	if err != nil {
		return nil, err
	}
	return avroNames{}.resolve(parsed.Root(), ""), nil
}

type avroNames map[string]*avroType

func (names avroNames) resolve(node *avro.SchemaNode, namespace string) *avroType {
	t := &avroType{SchemaNode: node, tag: node.Type, logical: logicalTypeOf(node)}
	switch node.Type {
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string":
	case "array":
		t.element = names.resolve(node.Items, namespace)
	case "map":
		t.element = names.resolve(node.Values, namespace)
	case "union":
		shapes := map[byte]bool{}
		for i := range node.Branches {
			branch := names.resolve(&node.Branches[i], namespace)
			t.branches, t.tagged = append(t.branches, branch), t.tagged || shapes[branch.shape()]
			shapes[branch.shape()] = true
		}
	case "record", "error", "enum", "fixed":
		t.tag, t.position = fullName(node.Namespace, node.Name), map[string]int{}
		names[t.tag] = t
		for i, field := range node.Fields {
			kind := names.resolve(&node.Fields[i].Type, t.tag[:max(strings.LastIndexByte(t.tag, '.'), 0)])
			prefix := append(rawjson.AppendString(nil, []byte(field.Name)), ':')
			t.fields, t.position[field.Name] = append(t.fields, avroField{field.Name, prefix, kind, defaultOf(field)}), i
		}
	default:
		return cmp.Or(names[fullName(namespace, node.Type)], names[strings.TrimPrefix(node.Type, ".")], t)
	}
	return t
}

func fullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

// defaultOf has the library encode a record that holds only this field, left out.
func defaultOf(field avro.SchemaField) func() ([]byte, error) {
	if !field.HasDefault {
		return nil
	}
	return sync.OnceValues(func() ([]byte, error) {
		holder, err := (&avro.SchemaNode{Type: "record", Name: "tidemark.Default", Fields: []avro.SchemaField{field}}).Schema()
		if err != nil {
			return nil, err
		}
		return holder.Encode(map[string]any{})
	})
}

// shape is the kind of JSON value that the type becomes, as shapeOf names it.
func (t *avroType) shape() byte {
	if t.logical != nil {
		return t.logical.shape()
	}
	switch t.Type {
	case "null":
		return 'n'
	case "boolean":
		return 't'
	case "int", "long", "float", "double":
		return '0'
	case "array":
		return '['
	case "map", "record", "error":
		return '{'
	}
	return '"'
}

func shapeOf(json string) byte {
	switch json[0] {
	case 'n', 't', '[', '{', '"':
		return json[0]
	case 'f':
		return 't'
	}
	return '0'
}
