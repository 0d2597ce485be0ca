package schema

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

func (t *avroType) encode(dst, json []byte, _ string) ([]byte, error) {
	return t.write(dst, gjson.ParseBytes(json))
}

func (t *avroType) write(dst []byte, json gjson.Result) ([]byte, error) {
	switch t.Type {
	case "union":
		return t.writeUnion(dst, json)
	case "int", "long":
		return t.writeInteger(dst, json)
	case "float", "double":
		return t.writeFloat(dst, json)
	case "bytes", "fixed":
		return t.writeBytes(dst, json)
	}
	if shapeOf(json.Raw) != t.shape() {
		return nil, fmt.Errorf("expected %s", t.tag)
	}
	switch t.Type {
	case "null":
		return dst, nil
	case "boolean":
		return append(dst, byte(json.Int())), nil
	case "string":
		return appendSized(dst, json.Str), nil
	case "enum":
		if i := slices.Index(t.Symbols, json.Str); i >= 0 {
			return binary.AppendVarint(dst, int64(i)), nil
		}
		return nil, fmt.Errorf("expected one of %s", strings.Join(t.Symbols, ", "))
	case "array", "map":
		return t.writeBlock(dst, json)
	case "record", "error":
		return t.writeRecord(dst, json)
	}
	return nil, fmt.Errorf("the type %s is not defined", t.Type)
}

func appendSized[T string | []byte](dst []byte, data T) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

func (t *avroType) writeInteger(dst []byte, json gjson.Result) ([]byte, error) {
	n, err := strconv.ParseInt(json.Raw, 10, 64)
	if clock, ok := t.logical.(*clockType); ok && err != nil {
		if n, err = clock.parse(json.Str); err != nil {
			return nil, err
		}
	}
	if err != nil || t.Type == "int" && n != int64(int32(n)) {
		return nil, fmt.Errorf("expected a whole number in the range of %s", t.Type)
	}
	return binary.AppendVarint(dst, n), nil
}

func (t *avroType) writeFloat(dst []byte, json gjson.Result) ([]byte, error) {
	digits, bits := json.Raw, 64
	if json.Str == "NaN" || json.Str == "Infinity" || json.Str == "-Infinity" {
		digits = json.Str
	}
	if t.Type == "float" {
		bits = 32
	}
	f, err := strconv.ParseFloat(digits, bits)
	if err != nil {
		return nil, fmt.Errorf("expected a number in the range of %s", t.Type)
	}
	if bits == 32 {
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), nil
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), nil
}

func (t *avroType) writeBytes(dst []byte, json gjson.Result) (data []byte, err error) {
	if logical, ok := t.logical.(bytesType); ok {
		data, err = logical.parse(json)
	} else if data, err = base64.StdEncoding.DecodeString(json.Str); err != nil || json.Type != gjson.String {
		err = errors.New("expected bytes in base64")
	}
	switch {
	case err != nil:
		return nil, err
	case t.Type == "bytes":
		return appendSized(dst, data), nil
	case len(data) != t.Size:
		return nil, fmt.Errorf("expected %d bytes", t.Size)
	}
	return append(dst, data...), nil
}

func (t *avroType) writeBlock(dst []byte, json gjson.Result) (block []byte, err error) {
	var count int64
	for name, item := range json.All() {
		if t.Type == "map" {
			block = appendSized(block, name.Str)
		}
		if block, err = t.element.write(block, item); err != nil {
			return nil, fmt.Errorf("item %d: %w", count+1, err)
		}
		count++
	}
	if count > 0 {
		dst = append(binary.AppendVarint(dst, count), block...)
	}
	return append(dst, 0), nil
}

func (t *avroType) writeRecord(dst []byte, json gjson.Result) (_ []byte, err error) {
	given := make([]gjson.Result, len(t.fields))
	for name, member := range json.All() {
		i, known := t.position[name.Str]
		if !known {
			return nil, fmt.Errorf("%s has no field %.40q", t.tag, name.Str)
		}
		if given[i].Exists() {
			return nil, fmt.Errorf("%s is given twice", name.Str)
		}
		given[i] = member
	}
	for i, field := range t.fields {
		switch {
		case given[i].Exists():
			dst, err = field.kind.write(dst, given[i])
		case field.fallback != nil:
			var fallback []byte
			fallback, err = field.fallback()
			dst = append(dst, fallback...)
		default:
			if dst, err = field.kind.write(dst, gjson.Parse("null")); err != nil {
				err = errors.New("is missing")
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.name, err)
		}
	}
	return dst, nil
}

// writeUnion takes a value that names its branch, as in {"long": 5}, or a bare
// one that fits a single branch. It never tries an object twice, which would
// take exponential time on a recursive schema.
func (t *avroType) writeUnion(dst []byte, json gjson.Result) ([]byte, error) {
	shape := shapeOf(json.Raw)
	var alike []int
	var tags []string
	for i, branch := range t.branches {
		if tags = append(tags, branch.tag); branch.shape() == shape {
			alike = append(alike, i)
		}
	}
	write := func(i int, json gjson.Result) ([]byte, error) {
		return t.branches[i].write(binary.AppendVarint(dst, int64(i)), json)
	}
	if shape == '{' && (t.tagged || len(alike) == 0) {
		if members := json.Map(); len(members) == 1 {
			for i, tag := range tags {
				if member, ok := members[tag]; ok {
					return write(i, member)
				}
			}
		}
	}
	if len(alike) == 1 {
		return write(alike[0], json)
	}
	if shape != '{' && shape != '[' {
		var fitting []int
		for i := range t.branches {
			if _, err := write(i, json); err == nil {
				fitting = append(fitting, i)
			}
		}
		if len(fitting) == 1 {
			return write(fitting[0], json)
		}
	}
	if len(alike) > 1 {
		return nil, fmt.Errorf("name its type, as in {%q: …}; the choices are %s", tags[alike[0]], strings.Join(tags, ", "))
	}
	return nil, fmt.Errorf("expected %s", strings.Join(tags, " or "))
}
