package recordsfile

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
)

// row is one row of a CSV file.
type row struct {
	line   int
	cells  [][]byte
	spaced bool // white space follows its first separator
}

// width counts the cells up to the last one that is filled.
func (r row) width() int {
	width := len(r.cells)
	for width > 0 && len(r.cells[width-1]) == 0 {
		width--
	}
	return width
}

func (r row) filled() (n int) {
	for _, cell := range r.cells {
		n += min(1, len(cell))
	}
	return n
}

// rows splits lines into cells. Unlike encoding/csv it tells padding from
// content: white space is dropped outside quotes and kept inside them.
type rows struct {
	lines     *lines
	separator []byte

	text []byte // the row's cells, end to end
	ends []int
	row  row
}

// next returns a row, good until the next call. A comment is an empty row.
func (r *rows) next() (row, error) {
	line, err := r.lines.next()
	r.text, r.ends, r.row = r.text[:0], r.ends[:0], row{line: r.lines.number, cells: r.row.cells[:0]}
	if line = bytes.TrimPrefix(line, []byte("\ufeff")); r.isComment(trimStart(line)) {
		return r.row, nil
	}
	for more := err == nil; more; {
		cell, rest, found := bytes.Cut(line, r.separator)
		r.row.spaced = r.row.spaced || len(r.ends) == 1 && bytes.HasPrefix(cell, []byte(" "))
		if trimmed := bytes.TrimSpace(cell); len(trimmed) == 0 || trimmed[0] != '"' {
			r.text = append(r.text, trimmed...)
		} else if line, err = r.quoted(line[bytes.IndexByte(line, '"')+1:]); err != nil {
			break
		} else if cell, rest, found = bytes.Cut(line, r.separator); len(bytes.TrimSpace(cell)) > 0 {
			return r.row, lineError(r.lines.number, "%.20q follows the closing quote of a cell; a quote inside a cell is written twice", cell)
		}
		if r.ends = append(r.ends, len(r.text)); len(r.ends) > 20*MaxColumns { // spreadsheets pad rows with empty cells
			return r.row, tooManyColumns(r.row.line)
		}
		line, more = rest, found
	}
	start := 0
	for _, end := range r.ends {
		r.row.cells, start = append(r.row.cells, r.text[start:end:end]), end
	}
	return r.row, err
}

func tooManyColumns(line int) error {
	return Errors{*lineError(line, "more than %d columns", MaxColumns)}
}

// isComment spares keys such as #ff0000 and a first column named #.
func (r *rows) isComment(line []byte) bool {
	return bytes.HasPrefix(line, []byte("#")) && (bytes.HasPrefix(line, []byte("# ")) || !bytes.Contains(line, r.separator))
}

// quoted takes in a cell up to its closing quote, and returns what follows that.
func (r *rows) quoted(line []byte) (rest []byte, err error) {
	for {
		part, rest, found := bytes.Cut(line, []byte(`"`))
		switch r.text = append(r.text, part...); {
		case len(r.text) > MaxRecordBytes:
			return nil, recordTooLarge(r.row.line)
		case found && !bytes.HasPrefix(rest, []byte(`"`)):
			return rest, nil
		case found:
			r.text, line = append(r.text, '"'), rest[1:]
		default:
			r.text = append(r.text, '\n')
			if line, err = r.lines.next(); err == io.EOF {
				return nil, lineError(r.row.line, "a cell's opening quote is never closed")
			} else if err != nil {
				return nil, err
			}
		}
	}
}

// sampleRows returns copies of the first rows that can be read.
func sampleRows(head []byte, separator string, limit int) (sample []row) {
	source := rows{lines: linesOf(head), separator: []byte(separator)}
	for len(sample) < limit {
		source.text, source.row.cells = nil, nil
		r, err := source.next()
		if _, skip := err.(*LineError); err != nil && !skip {
			break
		}
		if err == nil && (r.line > 1 || separatorHint(head) == "") {
			sample = append(sample, r)
		}
	}
	return sample
}

// separatorHint reads Excel's first line, sep=;
func separatorHint(head []byte) string {
	first, _, _ := bytes.Cut(head, []byte("\n"))
	if hint, ok := bytes.CutPrefix(bytes.Trim(first, `" `), []byte("sep=")); ok && len(hint) == 1 {
		return string(hint)
	}
	return ""
}

var tableSeparators = []string{",", ";", "\t", "|"}

// tableSeparator finds the separator under which most rows have as many cells
// as the header, then the one that gives the header most.
func tableSeparator(head []byte, given string) string {
	if given == "" {
		given = separatorHint(head)
	}
	if given != "" {
		return given
	}
	best, bestScore := ",", []int{0, 0}
	for _, separator := range tableSeparators {
		sample := sampleRows(head, separator, 200)
		at := findHeader(sample, "")
		if at < 0 || !sample[at].isHeader() && sample[at].keyColumn("") < 0 {
			continue
		}
		score := []int{0, sample[at].width()}
		for _, r := range sample[at:] {
			if len(r.cells) == len(sample[at].cells) {
				score[0]++
			}
		}
		if slices.Compare(score, bestScore) > 0 {
			best, bestScore = separator, score
		}
	}
	return best
}

// findHeader returns the index of the header, or -1. Above it may be titles:
// rows of one cell, or a few rows that an empty one sets off and that are
// narrower than the header or lack its key column. It takes no other row for a
// title, since that would drop it in silence.
func findHeader(sample []row, keyColumn string) int {
	first := slices.IndexFunc(sample, func(r row) bool { return r.filled() > 1 })
	if first < 0 {
		return -1
	}
	hasKey := func(r row) bool { return r.keyColumn(keyColumn) >= 0 }
	widest := 0
	for i := first; i < min(first+6, len(sample)-1) && !hasKey(sample[i]); i++ {
		widest = max(widest, sample[i].width())
		below := sample[i+1]
		setOff := sample[i].width() == 0 && below.isHeader()
		if setOff && (below.width() > widest && below.allNames() || hasKey(below)) || below.width() > widest && hasKey(below) {
			return i + 1
		}
	}
	return first
}

func (r row) allNames() bool {
	var kinds cellKinds
	for _, cell := range r.cells {
		kinds.add(cell)
	}
	return kinds.texts == r.width()
}

// keyColumn finds the cell with that name, or returns -1. The default is "key",
// to which an export adds underscores while a field has the same name.
func (r row) keyColumn(name string) int {
	if name == "" && len(r.cells) > 0 && string(bytes.TrimLeft(r.cells[0], "_")) == "key" {
		return 0
	}
	name = cmp.Or(name, "key")
	if exact := slices.IndexFunc(r.cells, func(cell []byte) bool { return string(cell) == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(r.cells, func(cell []byte) bool { return strings.EqualFold(string(cell), name) })
}
