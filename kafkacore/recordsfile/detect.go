package recordsfile

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// refuseForeign names the files that people mistake for records files.
func refuseForeign(head []byte) error {
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return Errors{{1, "this is a workbook or an archive; save the sheet as CSV (UTF-8)"}}
	case bytes.HasPrefix(head, []byte("```")):
		return Errors{{1, "this is a Markdown code block; remove the lines of backticks"}}
	case bytes.IndexByte(head[:min(len(head), 2)], 0) >= 0 && bytes.Count(head, []byte{0}) > len(head)/4:
		return Errors{{1, "not UTF-8 text, nor UTF-16 with a byte order mark; save the file as UTF-8"}}
	}
	return nil
}

// detectFormat resolves Auto.
func detectFormat(head []byte, options *Options) (Format, error) {
	extension := strings.ToLower(path.Ext(options.Name))
	switch {
	case options.KeyColumn != "" || len(options.Types) > 0 || separatorHint(head) != "":
		return CSV, nil
	case extension == ".jsonl" || extension == ".ndjson" || startsWithJSON(head):
		return JSONL, nil
	case extension == ".csv" || extension == ".tsv":
		return CSV, nil
	}
	return pairsOrTable(head, options)
}

// startsWithJSON tells a line of JSON from a line whose key is JSON.
func startsWithJSON(head []byte) bool {
	line, _ := linesOf(head).nextFilled()
	if !opensBracket(line) {
		return false
	}
	var nesting brackets
	rest := trim(nesting.scan(line))
	return len(rest) == 0 && !bytes.HasSuffix(line, []byte("\t")) || string(rest) == "," && bytes.Contains(line, []byte(`"value"`))
}

// pairsOrTable decides whether the first row is a record or a header. Both are
// text with commas, so it takes a table's whole shape to make it a header.
func pairsOrTable(head []byte, options *Options) (Format, error) {
	separator := tableSeparator(head, options.Separator)
	rows := sampleRows(head, separator, 200)
	at := findHeader(rows, "")
	if at < 0 || !rows[at].isHeader() {
		return Multiline, nil
	}
	header, body := rows[at], slices.DeleteFunc(slices.Clone(rows[at+1:]), func(r row) bool { return r.width() == 0 })
	fitting := slices.DeleteFunc(slices.Clone(body), func(r row) bool { return len(r.cells) != len(header.cells) })
	if len(fitting) == 0 || 2*len(fitting) < len(body) {
		return Multiline, nil
	}
	typed := false // some column has a name above, and no text below
	for column := 1; column < header.width(); column++ {
		var kinds cellKinds
		for _, r := range fitting {
			kinds.add(r.cells[column])
		}
		typed = typed || kinds.texts == 0 && kinds.nested == 0 && kinds.numbers+kinds.commaNumbers+kinds.booleans > 0
	}
	wide := header.width() > 2
	keyed := header.keyColumn("") == 0 || header.keyColumn("id") == 0 || wide && header.keyColumn("") > 0
	switch {
	case !header.spaced && (wide && (keyed || typed) || keyed && string(header.cells[1]) != "value"):
		return CSV, nil
	case wide && (keyed || typed || !header.spaced && len(fitting) == len(body)),
		!header.spaced && keyed, typed && len(fitting) > 1 && (keyed || !header.spaced):
		return "", Errors{*lineError(header.line, "this could be a CSV header, or a record with the key %.60q; say which with format=csv or format=records", header.cells[0])}
	}
	return Multiline, nil
}

// isHeader reports whether a row's cells could all be the names of columns.
func (r row) isHeader() bool {
	return r.width() > 1 && !slices.ContainsFunc(r.cells, func(cell []byte) bool { return unclosed(cell) || bytes.HasPrefix(cell, []byte("{")) }) &&
		slices.ContainsFunc(r.cells[1:], func(cell []byte) bool {
			return len(cell) > 0 && !rawjson.IsNumber(cell) && !commaNumber.Match(cell) && !opensBracket(cell)
		})
}
