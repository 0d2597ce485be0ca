package filter

import (
	"strconv"
	"strings"
	"unsafe"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
	"github.com/tidwall/gjson"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// absent has a node id already, so that CEL does not write one into it.
var absent = types.NewErrWithNodeID(1, "no such field")

// borrow spares a copy of bytes that stay unchanged while a record is tested.
func borrow(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Parent implements interpreter.Activation.
func (s *subject) Parent() interpreter.Activation { return nil }

// ResolveName gives CEL the record's variables.
func (s *subject) ResolveName(name string) (any, bool) {
	if path, ok := strings.CutPrefix(name, "value."); ok {
		value := s.value()
		if !value.IsJSON() || value.Data[rawjson.SkipSpace(value.Data, 0)] != '{' {
			return absent, true
		}
		return fromJSON(gjson.Get(borrow(value.Data), path)), true
	}
	r := &s.record
	switch name {
	case "key":
		if r.Key == nil {
			return absent, true
		}
		return types.String(borrow(s.view.SearchKey(r.Key))), true
	case "value":
		switch value := s.value(); {
		case value.Data == nil:
			return absent, true
		case value.IsJSON():
			return fromJSON(gjson.Parse(borrow(value.Data))), true
		case value.IsBinary():
			return types.Bytes(value.Data), true
		default:
			return types.String(borrow(value.Data)), true
		}
	case "deleted":
		return types.Bool(r.Deleted()), true
	case "headers":
		headers := make(map[string]string, len(r.Headers))
		for _, h := range r.Headers {
			headers[h.Key] = string(h.Value)
		}
		return headers, true
	case "partition":
		return types.Int(r.Partition), true
	case "offset":
		return types.Int(r.Offset), true
	case "timestamp":
		return types.Int(r.Timestamp), true
	case "time":
		return types.Timestamp{Time: r.Time().UTC()}, true
	}
	return nil, false
}

// lazyJSON converts the members of objects and arrays only when CEL asks.
type lazyJSON struct{}

func (lazyJSON) NativeToValue(value any) ref.Val {
	if json, ok := value.(gjson.Result); ok {
		return fromJSON(json)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

func fromJSON(json gjson.Result) ref.Val {
	switch {
	case json.Type == gjson.String:
		return types.String(json.Str)
	case json.Type == gjson.Number:
		return number(json)
	case !json.Exists():
		return absent
	case json.IsBool():
		return types.Bool(json.Bool())
	case json.IsArray():
		return types.NewDynamicList(lazyJSON{}, json.Array())
	case json.IsObject():
		members := map[string]any{}
		for name, member := range json.All() {
			if _, repeated := members[name.Str]; !repeated { // the first counts, as in a path
				members[name.Str] = member
			}
		}
		return types.NewStringInterfaceMap(lazyJSON{}, members)
	}
	return types.NullValue
}

// number keeps integers of up to 64 bits exact.
func number(json gjson.Result) ref.Val {
	if !strings.ContainsAny(json.Raw, ".eE") {
		if n, err := strconv.ParseInt(json.Raw, 10, 64); err == nil {
			return types.Int(n)
		}
		if n, err := strconv.ParseUint(json.Raw, 10, 64); err == nil {
			return types.Uint(n)
		}
	}
	return types.Double(json.Num)
}
