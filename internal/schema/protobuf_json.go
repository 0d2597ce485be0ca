package schema

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// protoWriter writes JSON that protojson reads back. Unlike protojson it keeps
// 64-bit integers as numbers, so that filters can compare them, and its output
// is the same in every build.
type protoWriter struct {
	out   []byte
	types linker.Resolver
	err   error
}

func (w *protoWriter) message(m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	if file := m.Descriptor().ParentFile().Path(); file == "google/protobuf/wrappers.proto" {
		w.single(fields.Get(0), m.Get(fields.Get(0)))
		return
	} else if m.Descriptor().ParentFile().Package() == "google.protobuf" {
		json, err := protojson.MarshalOptions{UseProtoNames: true, Resolver: w.types}.Marshal(m.Interface())
		w.out, w.err = rawjson.AppendCompact(w.out, json), cmp.Or(w.err, err)
		return
	}
	w.out = append(w.out, '{')
	for i := range fields.Len() {
		if field := fields.Get(i); !field.HasPresence() || m.Has(field) {
			w.text(string(field.Name()))
			w.out = append(w.out, ':')
			w.field(field, m.Get(field))
			w.out = append(w.out, ',')
		}
	}
	// Shown, and refused on a write, so that an edit cannot drop them unseen.
	if unknown := m.GetUnknown(); len(unknown) > 0 {
		w.out = appendBase64(append(w.out, `"@unknown":`...), unknown)
	}
	w.out = closeList(w.out, '}')
}

func (w *protoWriter) field(field protoreflect.FieldDescriptor, value protoreflect.Value) {
	switch {
	case field.IsList():
		w.out = append(w.out, '[')
		for i := range value.List().Len() {
			w.single(field, value.List().Get(i))
			w.out = append(w.out, ',')
		}
		w.out = closeList(w.out, ']')
	case field.IsMap():
		entries := map[string]protoreflect.Value{}
		for key, entry := range value.Map().Range {
			entries[key.String()] = entry
		}
		w.out = append(w.out, '{')
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			w.text(key)
			w.out = append(w.out, ':')
			w.single(field.MapValue(), entries[key])
			w.out = append(w.out, ',')
		}
		w.out = closeList(w.out, '}')
	default:
		w.single(field, value)
	}
}

func (w *protoWriter) single(field protoreflect.FieldDescriptor, value protoreflect.Value) {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		w.message(value.Message())
	case protoreflect.StringKind:
		w.text(value.String())
	case protoreflect.BytesKind:
		w.out = appendBase64(w.out, value.Bytes())
	case protoreflect.BoolKind:
		w.out = strconv.AppendBool(w.out, value.Bool())
	case protoreflect.FloatKind:
		w.out = appendFloat(w.out, value.Float(), 32)
	case protoreflect.DoubleKind:
		w.out = appendFloat(w.out, value.Float(), 64)
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		w.out = strconv.AppendUint(w.out, value.Uint(), 10)
	case protoreflect.EnumKind:
		if symbol := field.Enum().Values().ByNumber(value.Enum()); symbol != nil {
			w.text(string(symbol.Name()))
		} else {
			w.out = strconv.AppendInt(w.out, int64(value.Enum()), 10)
		}
	default:
		w.out = strconv.AppendInt(w.out, value.Int(), 10)
	}
}

func (w *protoWriter) text(text string) {
	if !utf8.ValidString(text) {
		w.err = errors.New("a string is not UTF-8")
	}
	w.out = rawjson.AppendString(w.out, []byte(text))
}
