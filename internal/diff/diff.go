// Package diff compares two JSON values field by field.
package diff

import (
	"encoding/json"
	"regexp"
	"strconv"

	"github.com/tidwall/gjson"
)

// Kind says what happened to a field.
type Kind string

// The kinds of difference.
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
	Retyped Kind = "retyped" // such as a number that became a string
)

// maxDepth bounds the work on deeply nested values: what lies deeper is compared whole.
const maxDepth = 16

// Field is one difference. Before and After are cut from the input, digit for digit.
type Field struct {
	// Path is written as in JavaScript, such as limits.daily or tags[2]. It is
	// empty for the value as a whole.
	Path   string          `json:"path"`
	Kind   Kind            `json:"kind"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	// Move is how far a number moved, such as "+12.5%".
	Move string `json:"move,omitempty"`
}

// Fields lists how two valid JSON texts differ, in the order of their fields.
// Nil stands for no value at all. White space and the order of members make no
// difference, but the spelling of a number does.
func Fields(before, after []byte) []Field {
	var fields []Field
	w := walker{paths: true, visit: func(path string, kind Kind, a, b gjson.Result) {
		field := Field{Path: path, Kind: kind, Before: raw(a), After: raw(b)}
		if kind == Changed && a.Type == gjson.Number {
			field.Move = percent(a.Raw, b.Raw)
		}
		fields = append(fields, field)
	}}
	w.compare("", 0, gjson.ParseBytes(before), gjson.ParseBytes(after))
	return fields
}

func raw(value gjson.Result) json.RawMessage {
	if !value.Exists() {
		return nil
	}
	return json.RawMessage(value.Raw)
}

type walker struct {
	paths bool // whether visit needs them
	visit func(path string, kind Kind, before, after gjson.Result)
}

func (w *walker) compare(path string, depth int, a, b gjson.Result) {
	var kind Kind
	switch {
	case a.Raw == b.Raw:
		return
	case !a.Exists():
		kind = Added
	case !b.Exists():
		kind = Removed
	case typeOf(&a) != typeOf(&b):
		kind = Retyped
	case a.Type == gjson.JSON && depth < maxDepth:
		w.compareMembers(path, depth+1, &a, &b)
		return
	case a.Type == gjson.String && a.Str == b.Str:
		return
	default:
		kind = Changed
	}
	w.visit(path, kind, a, b)
}

func typeOf(value *gjson.Result) byte {
	switch value.Type {
	case gjson.True, gjson.False:
		return 't'
	case gjson.Number:
		return '0'
	}
	return value.Raw[0]
}

type member struct {
	name  string
	value gjson.Result
}

func appendMembers(members []member, container *gjson.Result) []member {
	container.ForEach(func(name, value gjson.Result) bool {
		members = append(members, member{name.Str, value})
		return true
	})
	return members
}

// compareMembers pairs members by position while their names agree, which for
// arrays is always, and by name from there on.
func (w *walker) compareMembers(path string, depth int, a, b *gjson.Result) {
	var space [2][8]member
	olds, news := appendMembers(space[0][:0], a), appendMembers(space[1][:0], b)
	array := a.IsArray()
	pair := func(i int, name string, before, after gjson.Result) {
		child := ""
		if w.paths {
			child = childPath(path, array, i, name)
		}
		w.compare(child, depth, before, after)
	}

	agree := 0
	for ; agree < min(len(olds), len(news)) && olds[agree].name == news[agree].name; agree++ {
		pair(agree, olds[agree].name, olds[agree].value, news[agree].value)
	}
	if agree == len(olds) && agree == len(news) {
		return
	}
	unpaired := map[string][]int{} // names may repeat
	for i := agree; i < len(news); i++ {
		unpaired[news[i].name] = append(unpaired[news[i].name], i)
	}
	for i := agree; i < len(olds); i++ {
		var after gjson.Result
		if same := unpaired[olds[i].name]; len(same) > 0 {
			after, news[same[0]].value = news[same[0]].value, gjson.Result{}
			unpaired[olds[i].name] = same[1:]
		}
		pair(i, olds[i].name, olds[i].value, after)
	}
	for i := agree; i < len(news); i++ {
		pair(i, news[i].name, gjson.Result{}, news[i].value)
	}
}

var plainName = regexp.MustCompile(`^[\pL_$][\pL\pN_$-]*$`)

func childPath(path string, array bool, i int, name string) string {
	switch {
	case array:
		return path + "[" + strconv.Itoa(i) + "]"
	case !plainName.MatchString(name):
		return path + "[" + strconv.Quote(name) + "]"
	case path == "":
		return name
	}
	return path + "." + name
}
