package recordsfile

import (
	"bytes"
	"io"
	"slices"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// table parses the CSV format.
type table struct {
	rows    rows
	header  row
	columns []column
	key     int
	index   map[string]int // of the columns that are fields
	current func(key []byte) []byte
	doubted error // comes before the first record, when the caller knows the columns

	members     object
	stored      [][]byte // the current value's field for each column
	value, cell []byte
}

func newTable(l *lines, head []byte, separator string, options *Options) (*table, error) {
	t := &table{rows: rows{lines: l, separator: []byte(separator)}, current: options.Current, index: map[string]int{}}
	sample := sampleRows(head, separator, sampleRowCount)
	at := findHeader(sample, options.KeyColumn)
	if at < 0 { // an export of a topic without fields has only its key column
		at = slices.IndexFunc(sample, func(r row) bool { return r.width() == 1 && r.keyColumn("") == 0 })
	} else if !sample[at].isHeader() && sample[at].keyColumn(options.KeyColumn) < 0 {
		return nil, Errors{*lineError(sample[at].line, "this is data, not a header that names the columns; add one, name its key column with keyColumn, or use format=records for lines of key and value")}
	}
	if at < 0 {
		return t, t.refuseHeadless()
	}
	var err error
	t.header = sample[at]
	if t.columns, err = readHeader(t.header, options.KeyColumn); err != nil {
		return nil, err
	}
	fields := fieldTypes(options.Sample)
	if err := setTypes(t.columns, t.header, sample[at+1:], separator, fields, options); err != nil {
		return nil, err
	}
	for i, c := range t.columns {
		if c.Key {
			t.key = i
		} else if c.Name != "" {
			t.index[c.Name] = i
		}
	}
	t.stored, t.doubted = make([][]byte, len(t.columns)), t.doubt(sample[at+1:], options.KeyColumn, fields)
	return t, nil
}

// refuseHeadless returns nil only for a file that holds nothing.
func (t *table) refuseHeadless() error {
	for {
		switch r, err := t.rows.next(); {
		case err == io.EOF:
			return nil
		case err != nil:
			return asErrors(err)
		case r.width() > 0:
			return Errors{*lineError(r.line, "no header with a key column and others is found; if the cells are not parted by %q, give the separator", t.rows.separator)}
		}
	}
}

func (t *table) next(w *recordjson.Write) (int, error) {
	if err := t.doubted; err != nil {
		t.doubted = nil
		return 0, err
	}
	r, err := t.rows.next()
	for err == nil && (r.line <= t.header.line || r.width() == 0 || t.repeatsHeader(r)) {
		r, err = t.rows.next()
	}
	if err != nil {
		return 0, err
	}
	if err := t.checkShape(r); err != nil {
		return 0, err
	}
	key := unguard(r.cells[t.key])
	value, err := t.object(key, r)
	*w = recordjson.Write{Key: recordjson.Field{Data: key, Encoding: recordjson.Text}, Value: recordjson.Field{Data: value}}
	return r.line, err
}

// repeatsHeader is true where files were joined, unless the topic has such a record.
func (t *table) repeatsHeader(r row) bool {
	return r.repeats(t.header) && !t.exists(r.cells[t.key])
}

func (t *table) exists(key []byte) bool { return t.current != nil && len(t.current(unguard(key))) > 0 }

func (t *table) checkShape(r row) error {
	switch cells := len(r.cells); {
	case r.width() > len(t.columns) || cells > len(t.header.cells):
		return lineError(r.line, "%d cells, but the header on line %d has %d; a cell with %q in it needs quotes (a decimal comma too), and a title above the header needs an empty row below it",
			cells, t.header.line, len(t.columns), t.rows.separator)
	case cells < len(t.columns):
		return lineError(r.line, "%d cells, but the header on line %d has %d", cells, t.header.line, len(t.columns))
	case len(r.cells[t.key]) == 0:
		return lineError(r.line, "the key column %q is empty", t.columns[t.key].Name)
	case isShortened(r.cells[t.key]) && !t.exists(r.cells[t.key]):
		return lineError(r.line, "the key %q is a long number that a spreadsheet has rounded; open its column as text there", r.cells[t.key])
	}
	return nil
}

// object builds the row's value.
func (t *table) object(key []byte, r row) (value []byte, err error) {
	current, untouched := t.loadCurrent(key)
	value = append(t.value[:0], '{')
	for i, c := range t.columns {
		cell, field := r.cells[i], t.stored[i]
		kept := field != nil && !c.retyped && t.shows(cell, field)
		switch {
		case c.Key || len(cell) == 0 && field == nil:
			continue
		case c.Name == "":
			return nil, lineError(r.line, "column %d holds %.40q but has no name in the header", i+1, cell)
		case field != nil && !kept && !c.Given && lostDigits(cell, t.cell):
			return nil, lineError(r.line, "%.40q in column %q is the topic's %.40q without the digits that a spreadsheet drops; open the column as text there or, if it is meant, say so with types=%q",
				cell, c.Name, t.cell, c.Name+":"+string(c.Type))
		}
		if untouched = untouched && kept; len(cell) == 0 && !kept {
			continue
		}
		if len(value) > 1 {
			value = append(value, ',')
		}
		if value = append(rawjson.AppendString(value, []byte(c.Name)), ':'); kept {
			value = append(value, field...)
		} else if value, err = c.appendField(value, cell); err != nil {
			return nil, lineError(r.line, "%.40q in column %q %v; correct it, or choose the column's type, as with types=%q", cell, c.Name, err, c.Name+":text")
		}
	}
	if t.value = append(value, '}'); untouched {
		return current, nil
	}
	return t.value, nil
}

// loadCurrent fills t.stored, and reports whether the columns cover the whole value.
func (t *table) loadCurrent(key []byte) (current []byte, covered bool) {
	if t.current == nil {
		return nil, false
	}
	clear(t.stored)
	current, covered = t.current(key), true
	isObject := t.members.each(current, func(name, field []byte) {
		if i, ok := t.index[string(name)]; ok {
			t.stored[i] = field
		} else {
			covered = false
		}
	})
	return current, isObject && covered
}

// shows reports whether a cell is what the field is exported as, once read back.
// It leaves that in t.cell.
func (t *table) shows(cell, field []byte) bool {
	if t.cell = appendCell(t.cell[:0], field); bytes.IndexByte(t.cell, '\r') >= 0 {
		t.cell, _ = io.ReadAll(&newlines{source: bytes.NewReader(t.cell)})
	}
	return bytes.Equal(cell, t.cell)
}
