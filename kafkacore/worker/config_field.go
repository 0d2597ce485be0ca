package worker

import (
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// field is a place in a configuration file. It reads numbers and text alike, as
// Gson does, and collects each mistake under the field's path.
type field struct {
	gjson.Result
	name, path string
	errs       *[]error
}

func (f field) fail(format string, args ...any) {
	*f.errs = append(*f.errs, fmt.Errorf("%s: %w", f.path, fmt.Errorf(format, args...)))
}

func (f field) child(name string, value gjson.Result) field {
	return field{value, name, strings.TrimPrefix(f.path+"."+name, "."), f.errs}
}

func (f field) get(name string) field { return f.child(name, f.Get(gjson.Escape(name))) }

func (f field) members() (members []field) {
	if !f.IsObject() {
		if f.Type != gjson.Null {
			f.fail("it must be an object")
		}
		return nil
	}
	seen := map[string]bool{}
	for name, value := range f.ForEach {
		if strings.TrimSpace(name.Str) == "" {
			f.fail("an alias or name is empty")
		} else if seen[name.Str] {
			f.fail("%s is given twice", name.Str)
		}
		members, seen[name.Str] = append(members, f.child(name.Str, value)), true
	}
	return members
}

// only logs the members that mean nothing. They are no error, because files that hold them work in Java.
func (f field) only(known ...string) {
	for _, member := range f.members() {
		if !slices.Contains(known, member.name) {
			slog.Warn("a field of the Kafka configuration is unknown, and ignored", "field", member.path)
		}
	}
}

// text joins the items of a list with commas.
func (f field) text() string {
	switch {
	case f.IsObject():
		f.fail("it must be text or a number")
		return ""
	case f.IsArray():
		var items []string
		for _, item := range f.Array() {
			items = append(items, f.child("[]", item).text())
		}
		return strings.Join(items, ",")
	case f.Type == gjson.Number:
		return f.Raw
	}
	return strings.TrimSpace(f.String())
}

func (f field) required() string {
	text := f.text()
	if text == "" {
		f.fail("it is required")
	}
	return text
}

func (f field) number(lowest, fallback int) int {
	text := f.text()
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 32)
	if err != nil || int(n) < lowest {
		f.fail("%q is not a whole number of %d or more", text, lowest)
	}
	return int(n)
}

// numbers reads a list with commas, of one number at least.
func (f field) numbers() (numbers []int) {
	text := f.required()
	if text == "" {
		return nil
	}
	for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		n, err := strconv.Atoi(strings.TrimSpace(item))
		if err != nil {
			f.fail("%q is not a list of numbers such as 500,503", text)
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}
