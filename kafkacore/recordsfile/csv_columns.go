package recordsfile

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"slices"
)

const (
	sampleRowCount   = 2000
	sampleValueCount = 1000
)

// Column is one column of a CSV file, as it is read.
type Column struct {
	Name string     `json:"name"`
	Type ColumnType `json:"type"`
	Key  bool       `json:"key,omitempty"`
	// Given is set if the options name the type, which settles what its cells leave in doubt.
	Given bool `json:"-"`
}

// column adds what reading needs. One without a name must stay empty.
type column struct {
	Column
	retyped bool // the options overrule the topic, so no field is kept as it is
	grouped bool // 1,234 or 1.234, whichever lacks the type's decimal mark, is known to be whole
}

// readHeader returns a column for each of the header's cells.
func readHeader(header row, keyColumn string) ([]column, error) {
	if header.width() > MaxColumns {
		return nil, tooManyColumns(header.line)
	}
	var columns []column
	var names []string
	for _, cell := range header.cells[:header.width()] {
		name := string(unguard(cell))
		if name != "" && slices.Contains(names, name) {
			return nil, Errors{*lineError(header.line, "two columns are named %.60q", name)}
		}
		columns, names = append(columns, column{Column: Column{Name: name}}), append(names, name)
	}
	key := header.keyColumn(keyColumn)
	switch {
	case keyColumn != "" && key < 0:
		return nil, Errors{*lineError(header.line, "no column is named %q to take the keys from; the header has %.60q", keyColumn, names)}
	case key < 0:
		key = slices.IndexFunc(names, func(name string) bool { return name != "" })
	}
	columns[key].Key, columns[key].Type = true, Text
	return columns, nil
}

// setTypes gives each column its type: from the options, else from the topic's
// values, else from the file's first rows.
func setTypes(columns []column, header row, body []row, separator string, stored map[string]ColumnType, options *Options) error {
	for _, name := range slices.Sorted(maps.Keys(options.Types)) {
		if !slices.ContainsFunc(columns, func(c column) bool { return c.Name == name }) {
			return Errors{*lineError(header.line, "a type is given for %q, but no column has that name", name)}
		}
		if !slices.Contains(ColumnTypes(), options.Types[name]) {
			return Errors{*lineError(header.line, "the type of %q is not one of %v", name, ColumnTypes())}
		}
	}
	kinds := make([]cellKinds, len(columns))
	for _, r := range body {
		if len(r.cells) >= len(columns) && !r.repeats(header) {
			for i := range columns {
				kinds[i].add(r.cells[i])
			}
		}
	}
	commas := false // the file comes from where decimals are written with a comma
	for i := range columns {
		if c := &columns[i]; !c.Key {
			c.Type = cmp.Or(stored[c.Name], kinds[i].columnType(), JSON)
			commas = commas || separator != "," && c.Type == Number && kinds[i].commaNumbers+kinds[i].pointGroups > 0
		}
	}
	for i := range columns {
		c := &columns[i]
		if commas && c.Type == Number && kinds[i].pointNumbers <= kinds[i].commaNumbers {
			c.Type = DecimalComma
		}
		if given := options.Types[c.Name]; given != "" && !c.Key {
			c.Type, c.Given, c.retyped = given, true, given != c.Type
		}
		c.grouped = c.Given || c.Type == Number && kinds[i].commaGroups > 0 || c.Type == DecimalComma && kinds[i].pointGroups > 0
	}
	return nil
}

func (r row) repeats(header row) bool {
	return slices.EqualFunc(r.cells[:r.width()], header.cells[:header.width()], bytes.Equal)
}

// fieldTypes returns the type of each field in the first values.
func fieldTypes(values iter.Seq[[]byte]) map[string]ColumnType {
	types := map[string]ColumnType{}
	if values == nil {
		return types
	}
	var members object
	seen := 0
	for value := range values {
		members.each(value, func(name, field []byte) {
			kind := Number
			switch field[0] {
			case 'n':
				return
			case '"':
				kind = Text
			case 't', 'f':
				kind = Boolean
			case '{', '[':
				kind = JSON
			}
			if cmp.Or(types[string(name)], kind) != kind {
				kind = JSON
			}
			types[string(name)] = kind
		})
		if seen++; seen == sampleValueCount {
			break
		}
	}
	return types
}
