package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

var errCutShort = errors.New("the value is cut short")

// avroReader keeps its first error, after which it reads only zeros.
type avroReader struct {
	in, out []byte
	limit   int // a few bytes can claim billions of nulls
	err     error
}

func (t *avroType) decode(dst, payload []byte) ([]byte, string, error) {
	r := avroReader{in: payload, out: dst, limit: 1<<20 + 200*len(payload)}
	if r.value(t, 0); len(r.in) > 0 {
		r.fail(fmt.Errorf("%d bytes are left over", len(r.in)))
	}
	return r.out, "", r.err
}

func (r *avroReader) fail(err error) {
	if r.err == nil {
		r.in, r.err = nil, err
	}
}

func (r *avroReader) long() int64 {
	n, size := binary.Varint(r.in)
	if size <= 0 {
		r.fail(errCutShort)
		return 0
	}
	r.in = r.in[size:]
	return n
}

func (r *avroReader) take(size int64) (data []byte) {
	if size < 0 || size > int64(len(r.in)) {
		r.fail(errCutShort)
		return nil
	}
	data, r.in = r.in[:size], r.in[size:]
	return data
}

func (r *avroReader) choice(count int) (int64, bool) {
	i := r.long()
	if i < 0 || i >= int64(count) {
		r.fail(errors.New("a union or enum has no such choice"))
	}
	return i, r.err == nil
}

func (r *avroReader) text() {
	text := r.take(r.long())
	if !utf8.Valid(text) {
		r.fail(errors.New("a string is not UTF-8"))
	}
	r.out = rawjson.AppendString(r.out, text)
}

func (r *avroReader) value(t *avroType, depth int) {
	if depth > maxDepth {
		r.fail(errTooDeep)
	} else if len(r.out) > r.limit {
		r.fail(errors.New("it grows to more than 200 times its size"))
	}
	if r.err != nil {
		return
	}
	switch t.Type {
	case "null":
		r.out = append(r.out, "null"...)
	case "boolean":
		if data := r.take(1); r.err == nil {
			r.out = strconv.AppendBool(r.out, data[0] == 1)
		}
	case "int", "long":
		if clock, ok := t.logical.(*clockType); ok {
			r.out = clock.append(r.out, r.long())
		} else {
			r.out = strconv.AppendInt(r.out, r.long(), 10)
		}
	case "float":
		if data := r.take(4); r.err == nil {
			r.out = appendFloat(r.out, float64(math.Float32frombits(binary.LittleEndian.Uint32(data))), 32)
		}
	case "double":
		if data := r.take(8); r.err == nil {
			r.out = appendFloat(r.out, math.Float64frombits(binary.LittleEndian.Uint64(data)), 64)
		}
	case "string":
		r.text()
	case "bytes":
		r.bytes(t, r.take(r.long()))
	case "fixed":
		r.bytes(t, r.take(int64(t.Size)))
	case "enum":
		if i, ok := r.choice(len(t.Symbols)); ok {
			r.out = append(append(append(r.out, '"'), t.Symbols[i]...), '"')
		}
	case "array", "map":
		r.blocks(t, depth)
	case "union":
		r.union(t, depth)
	case "record", "error":
		r.out = append(r.out, '{')
		for i := range t.fields {
			r.out = append(r.out, t.fields[i].prefix...)
			r.value(t.fields[i].kind, depth+1)
			r.out = append(r.out, ',')
		}
		r.out = closeList(r.out, '}')
	default:
		r.fail(fmt.Errorf("the type %s is not defined", t.Type))
	}
}

func (r *avroReader) bytes(t *avroType, data []byte) {
	logical, ok := t.logical.(bytesType)
	if !ok || r.err != nil {
		r.out = appendBase64(r.out, data)
	} else if out, err := logical.append(r.out, data); err != nil {
		r.fail(err)
	} else {
		r.out = out
	}
}

func (r *avroReader) blocks(t *avroType, depth int) {
	opener := t.shape()
	r.out = append(r.out, opener)
	for count := r.long(); count != 0; count = r.long() {
		if count < 0 { // then the block's size in bytes follows
			count = -count
			r.long()
		}
		for ; count > 0 && r.err == nil; count-- {
			if opener == '{' {
				r.text()
				r.out = append(r.out, ':')
			}
			r.value(t.element, depth+1)
			r.out = append(r.out, ',')
		}
	}
	r.out = closeList(r.out, opener+2) // ] or }
}

func (r *avroReader) union(t *avroType, depth int) {
	i, ok := r.choice(len(t.branches))
	if !ok {
		return
	}
	if branch := t.branches[i]; !t.tagged || branch.Type == "null" {
		r.value(branch, depth)
	} else {
		r.out = append(append(append(r.out, `{"`...), branch.tag...), `":`...)
		r.value(branch, depth+1)
		r.out = append(r.out, '}')
	}
}
