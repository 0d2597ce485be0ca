package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"

	fastjson "github.com/goccy/go-json"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// JSON stores a value as plain JSON, by the rules and tags of encoding/json.
// A number decoded into an interface is a json.Number, never a float.
func JSON[T any]() Codec[T] {
	decode := jsonDecoder[T]()
	return Custom(encodeJSON[T], func(data []byte) (T, error) {
		if !rawjson.Valid(data) {
			var none T
			return none, errors.Join(errors.New("not JSON in UTF-8"), json.Unmarshal(data, new(json.RawMessage)))
		}
		return decode(data)
	})
}

// LenientJSON writes plain JSON, and reads whatever AppendStrictJSON accepts.
func LenientJSON[T any]() Codec[T] {
	decode := jsonDecoder[T]()
	return Custom(encodeJSON[T], func(data []byte) (none T, err error) {
		if !rawjson.Valid(data) {
			if data, err = AppendStrictJSON(make([]byte, 0, 2*len(data)), data); err != nil {
				return none, err
			}
		}
		return decode(data)
	})
}

func encodeJSON[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(&value); err != nil {
		return nil, err
	}
	return out.Bytes()[:out.Len()-1], nil // without Encode's line break
}

// jsonDecoder returns a decoder of valid JSON.
func jsonDecoder[T any]() func([]byte) (T, error) {
	if holdsInterface(reflect.TypeFor[T](), map[reflect.Type]bool{}) {
		return func(data []byte) (value T, err error) {
			decoder := json.NewDecoder(bytes.NewReader(data))
			decoder.UseNumber()
			err = decoder.Decode(&value)
			return value, err
		}
	}
	return func(data []byte) (value T, err error) {
		err = fastjson.Unmarshal(data, &value)
		return value, err
	}
}

func holdsInterface(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holdsInterface(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if (field.IsExported() || field.Anonymous) && holdsInterface(field.Type, seen) {
				return true
			}
		}
	}
	return t.Kind() == reflect.Interface
}
