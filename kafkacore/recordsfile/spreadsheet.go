package recordsfile

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file knows what spreadsheets do to data, so that it is not published unseen.

var (
	// shortened is how a spreadsheet saves a number of twelve digits or more.
	shortened  = regexp.MustCompile(`^-?\d([.,]\d{1,5})?E\+(1[1-9]|[2-9]\d)$`)
	longNumber = regexp.MustCompile(`^-?\d{12,}$`)
	zeroPadded = regexp.MustCompile(`^0\d+$`)
	totalLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|totale?|totaal):?$`)
)

func isShortened(cell []byte) bool {
	return len(cell) > 4 && cell[len(cell)-3] == '+' && shortened.Match(cell)
}

// lostDigits reports whether a cell is what a spreadsheet makes of an exported
// one: it drops leading zeros, keeps 15 digits, and may save only 6.
func lostDigits(cell, exported []byte) bool {
	const kept = 15
	switch {
	case len(exported) > 0 && exported[0] == '0' && bytes.Equal(cell, bytes.TrimLeft(exported, "0")):
		return len(cell) > 0 && zeroPadded.Match(exported)
	case len(cell) > kept && len(cell) == len(exported) && bytes.HasPrefix(cell, exported[:kept-1]):
		return len(bytes.TrimRight(cell, "0")) <= kept && longNumber.Match(exported)
	}
	return isShortened(cell) && longNumber.Match(exported)
}

// savedAsCells reports whether a line of key and value has a spreadsheet's
// quotes or empty cells, which would become a part of the record.
func savedAsCells(line, key, value, separator []byte) bool {
	if len(value) == 0 || line[len(key)+len(separator)] == ' ' {
		return false
	}
	isQuoted := func(cell []byte) bool { return len(cell) > 1 && cell[0] == '"' && cell[len(cell)-1] == '"' }
	return bytes.HasSuffix(value, separator) || isQuoted(value) && (isQuoted(key) || opensBracket(value[1:]) && bytes.Contains(value, []byte(`""`)))
}

// doubtTotal finds a last row that sums up the others.
func (t *table) doubtTotal(body []row) error {
	if len(body) < 3 {
		return nil
	}
	number := func(r row, column int) float64 {
		text, _ := t.columns[column].appendNumber(nil, r.cells[column])
		n, _ := strconv.ParseFloat(string(text), 64) // only compared, never stored
		return n
	}
	last := body[len(body)-1]
	if key := last.cells[t.key]; !totalLabel.Match(key) || t.exists(key) {
		return nil
	}
	for i, c := range t.columns {
		if c.Type != Number && c.Type != DecimalComma {
			continue
		}
		sum := 0.0
		for _, r := range body[:len(body)-1] {
			sum += number(r, i)
		}
		if math.Abs(number(last, i)-sum) < math.Abs(sum)/1000 {
			return lineError(last.line, "this row sums up column %q, and would become the key %q; delete it or, if it is a record, move it up", c.Name, last.cells[t.key])
		}
	}
	return nil
}

// doubtKeyColumn finds a file whose columns were put in another order, so that
// the first would give each record a new key.
func (t *table) doubtKeyColumn(body []row) error {
	body = body[:min(len(body), 100)]
	known := func(column int) (n int) {
		for _, r := range body {
			if t.exists(r.cells[column]) {
				n++
			}
		}
		return n
	}
	if known(t.key) > 0 {
		return nil
	}
	for i, c := range t.columns {
		if c.Name != "" && 2*known(i) > len(body) {
			return lineError(t.header.line, "the keys would come from the first column, %q, but it is %q that holds keys of the topic; say which with keyColumn", t.columns[t.key].Name, c.Name)
		}
	}
	return nil
}

// doubtNames finds a header that was typed in another case, and so would rename a field.
func (t *table) doubtNames(fields map[string]ColumnType) error {
	for _, c := range t.columns {
		if c.Key || c.Given || fields[c.Name] != "" {
			continue
		}
		for field := range fields {
			if _, named := t.index[field]; !named && strings.EqualFold(field, c.Name) {
				return lineError(t.header.line, "column %q would replace the topic's field %q; spell it so or, if it is meant, say so with types=%q", c.Name, field, c.Name+":"+string(c.Type))
			}
		}
	}
	return nil
}

// doubt returns a bad line if the first rows could be read, but are likely not meant that way.
func (t *table) doubt(body []row, keyColumn string, fields map[string]ColumnType) error {
	body = slices.DeleteFunc(slices.Clone(body), func(r row) bool { return r.width() == 0 || len(r.cells) < len(t.columns) })
	if keyColumn == "" && t.header.keyColumn("") < 0 {
		if err := t.doubtKeyColumn(body); err != nil {
			return err
		}
	}
	return cmp.Or(t.doubtNames(fields), t.doubtTotal(body))
}
