package filter

import (
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
	"github.com/tidwall/gjson"
)

var absent = types.NewErr("no such field")

// Parent implements interpreter.Activation.
func (s *subject) Parent() interpreter.Activation { return nil }

// ResolveName gives CEL the record's variables.
func (s *subject) ResolveName(name string) (any, bool) {
	r := &s.record
	switch name {
	case "key":
		if r.Key == nil {
			return absent, true
		}
		return types.String(s.view.SearchKey(r.Key)), true
	case "value":
		switch value := s.value(); {
		case value.Data == nil:
			return absent, true
		case value.IsJSON():
			return fromJSON(gjson.ParseBytes(value.Data)), true
		case value.IsBinary():
			return types.Bytes(value.Data), true
		default:
			return types.String(value.Data), true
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
	case json.IsBool():
		return types.Bool(json.Bool())
	case json.IsArray():
		return types.NewDynamicList(lazyJSON{}, json.Array())
	case json.IsObject():
		members := map[string]any{}
		for name, member := range json.All() {
			members[name.Str] = member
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
