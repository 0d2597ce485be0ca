package recordsfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// ColumnType says what JSON a CSV column's cells become. An empty cell leaves its field out.
type ColumnType string

// The column types.
const (
	Text         ColumnType = "text"
	Number       ColumnType = "number"        // 1234.5, digit for digit
	DecimalComma ColumnType = "decimal-comma" // 1234,5
	Boolean      ColumnType = "boolean"
	JSON         ColumnType = "json" // a cell that is JSON stays so, and any other is text
)

// ColumnTypes lists the types.
func ColumnTypes() []ColumnType { return []ColumnType{Text, Number, DecimalComma, Boolean, JSON} }

// ParseTypes reads a list such as "zip:text,rate:number".
func ParseTypes(list string) (map[string]ColumnType, error) {
	types, name := map[string]ColumnType{}, ""
	for item := range strings.SplitSeq(list, ",") {
		colon := strings.LastIndexByte(item, ':')
		if kind := ColumnType(strings.TrimSpace(item[colon+1:])); colon >= 0 && slices.Contains(ColumnTypes(), kind) {
			types[strings.TrimSpace(name+item[:colon])], name = kind, ""
		} else if name != "" || item != "" {
			name += item + "," // a column's name may hold commas
		}
	}
	if name != "" {
		return nil, fmt.Errorf("%q is not column:type, with a type among %v", name[:len(name)-1], ColumnTypes())
	}
	return types, nil
}

const groupMark = `[ '’\x{a0}\x{202f}]`

var (
	pointNumber = regexp.MustCompile(`^[-+−]?(0|[1-9]\d*|[1-9]\d{0,2}((,\d{3})+|(` + groupMark + `\d{3})+))?(\.\d+)?([eE][-+]?\d+)?$`)
	commaNumber = regexp.MustCompile(`^[-+−]?(0|[1-9]\d*|[1-9]\d{0,2}((\.\d{3})+|(` + groupMark + `\d{3})+))(,\d+)?([eE][-+]?\d+)?$`)
	// eitherWay is a thousand times more with one decimal mark than with the other.
	eitherWay = regexp.MustCompile(`^[-+−]?[1-9]\d{0,2}[.,]\d{3}$`)
	// nearNumber is what people put in a column of numbers. It must not turn the column into text unseen.
	nearNumber = regexp.MustCompile(`(?i)^(-+|–|—|\?|n/?a|nan|none|nil|\\N|-?inf(inity)?|#[a-z/0]+[!?]?|\d+\.|[-(]?\p{Sc} ?-?[\d.,]+\)?|-?[\d.,]+[ \x{a0}]?[%\p{Sc}]|\([\d.,]+\)|[\d.,]+-|[-－]?[０-９][０-９.,．]*)$`)
)

// cellKinds counts what a column's cells look like.
type cellKinds struct {
	texts, booleans, nested int
	numbers                 int // that are JSON as they stand
	dressed                 int // such as +5 or 1,234.5
	commaNumbers            int // that only a decimal comma explains
	pointNumbers            int // that only a decimal point explains
	commaGroups             int // such as 1,250,000, where the comma cannot be a decimal one
	pointGroups             int // likewise
	near, codes             int // codes are such as 007
}

func (k *cellKinds) add(cell []byte) {
	switch cell = bytes.TrimSpace(cell); {
	case len(cell) == 0 || bytes.EqualFold(cell, []byte("null")):
	case rawjson.IsNumber(cell):
		if k.numbers++; bytes.IndexByte(cell, '.') >= 0 && !eitherWay.Match(cell) {
			k.pointNumbers++
		}
	case isBoolean(cell):
		k.booleans++
	case opensBracket(cell) && rawjson.Valid(cell):
		k.nested++
	case nearNumber.Match(cell):
		k.near++
	case pointNumber.Match(cell) && bytes.ContainsAny(cell, ".,"):
		if k.dressed++; bytes.IndexByte(cell, ',') >= 0 && !eitherWay.Match(cell) {
			k.commaGroups++
		}
	case commaNumber.Match(cell) && bytes.ContainsAny(cell, ".,"):
		if bytes.IndexByte(cell, '.') >= 0 {
			k.pointGroups++
		}
		if bytes.IndexByte(cell, ',') >= 0 {
			k.commaNumbers++
		} else {
			k.near++ // a column of nothing but 192.168.100.200 holds addresses
		}
	case pointNumber.Match(cell):
		k.near++ // a column of nothing but +4512345678 holds telephone numbers
	case zeroPadded.Match(cell):
		k.codes++
		fallthrough
	default:
		k.texts++
	}
}

// columnType returns the type that the cells suggest, or none if they are all empty.
func (k cellKinds) columnType() ColumnType {
	switch numbers := k.numbers + k.dressed + k.commaNumbers; {
	case k.nested > 0 && k.nested >= k.texts:
		return JSON
	case k.codes > 0 || 3*k.texts > numbers || numbers > 0 && k.booleans > 0: // fewer texts are taken for slips
		return Text
	case numbers > 0:
		return Number
	case k.booleans > 0:
		return Boolean
	case k.near > 0:
		return Text
	}
	return ""
}

func isBoolean(cell []byte) bool {
	return bytes.EqualFold(cell, []byte("true")) || bytes.EqualFold(cell, []byte("false"))
}

// appendField appends the JSON that a filled cell stands for.
func (c *column) appendField(dst, cell []byte) ([]byte, error) {
	kind, trimmed := c.Type, bytes.TrimSpace(cell)
	switch {
	case kind == Text:
	case bytes.EqualFold(trimmed, []byte("null")), isBoolean(trimmed) && (kind == Boolean || kind == JSON):
		return append(dst, bytes.ToLower(trimmed)...), nil
	case kind == Boolean:
		return dst, errors.New("is neither true nor false")
	case kind != JSON:
		return c.appendNumber(dst, trimmed)
	case rawjson.Valid(trimmed):
		return rawjson.AppendCompact(dst, trimmed), nil
	case opensBracket(trimmed):
		return dst, fmt.Errorf("is not valid JSON, or is nested more than %d deep", MaxDepth)
	}
	return rawjson.AppendString(dst, unguard(cell)), nil
}

// appendNumber changes a number's marks and never its digits.
func (c *column) appendNumber(dst, cell []byte) ([]byte, error) {
	kind, pattern, mark := c.Type, pointNumber, '.'
	if kind == DecimalComma {
		pattern, mark = commaNumber, ','
	}
	switch {
	case rawjson.IsNumber(cell) && (kind == Number || bytes.IndexByte(cell, '.') < 0):
		return append(dst, cell...), nil
	case !c.grouped && eitherWay.Match(cell) && !bytes.ContainsRune(cell, mark):
		return dst, errors.New("is ambiguous, as its mark could be a decimal one or group thousands (the type number reads 1,234.5, and decimal-comma reads 1.234,5)")
	case kind == Number && commaNumber.Match(cell) && !pointNumber.Match(cell):
		return dst, errors.New("has a decimal comma (the type decimal-comma reads that)")
	case kind == DecimalComma && pointNumber.Match(cell) && !commaNumber.Match(cell):
		return dst, errors.New("has a decimal point in a column with decimal commas")
	}
	start := len(dst)
	for _, r := range string(cell) {
		switch {
		case r == mark && (len(dst) == start || dst[len(dst)-1] == '-'):
			dst = append(dst, '0', '.')
		case r == mark:
			dst = append(dst, '.')
		case r == '−':
			dst = append(dst, '-')
		case strings.ContainsRune("0123456789-eE", r) || r == '+' && len(dst) > start:
			dst = append(dst, byte(r))
		}
	}
	if !pattern.Match(cell) || !rawjson.IsNumber(dst[start:]) {
		return dst, errors.New("is not a number")
	}
	return dst, nil
}

// appendCell appends what a JSON value shows as in a cell.
func appendCell(dst, field []byte) []byte {
	switch field[0] {
	case 'n':
		return dst
	case '"':
		start := len(dst)
		dst, _ = rawjson.AppendUnescaped(dst, field[1:len(field)-1])
		return guard(dst, start)
	}
	return rawjson.AppendCompact(dst, field)
}

// guard puts an apostrophe before text[start:] if a spreadsheet would run it.
// Text with such an apostrophe gets one more, so that unguard is exact.
func guard(text []byte, start int) []byte {
	if isFormula(text[start:]) {
		return slices.Insert(text, start, '\'')
	}
	return text
}

func unguard(cell []byte) []byte {
	if len(cell) > 0 && cell[0] == '\'' && isFormula(cell) {
		return cell[1:]
	}
	return cell
}

func isFormula(text []byte) bool {
	first, _ := utf8.DecodeRune(bytes.TrimLeft(text, "' "))
	return strings.ContainsRune("=+-@\t\r\n＝＋－＠", first)
}

// object takes JSON objects apart, lenient ones too.
type object struct{ strict, name []byte }

// each visits the members, and reports false, without a visit, if text is no object.
func (o *object) each(text []byte, visit func(name, field []byte)) bool {
	if rawjson.At(text, rawjson.SkipSpace(text, 0)) != '{' {
		return false
	}
	if !rawjson.Valid(text) {
		strict, err := codec.AppendStrictJSON(o.strict[:0], text)
		if err != nil || !rawjson.Valid(strict) {
			return false
		}
		o.strict, text = strict, strict
	}
	i := rawjson.SkipSpace(text, rawjson.SkipSpace(text, 0)+1)
	for rawjson.At(text, i) == '"' {
		end := rawjson.SkipValue(text, i)
		o.name, _ = rawjson.AppendUnescaped(o.name[:0], text[i+1:end-1])
		i = rawjson.SkipSpace(text, rawjson.SkipSpace(text, end)+1)
		end = rawjson.SkipValue(text, i)
		visit(o.name, text[i:end])
		i = rawjson.SkipSpace(text, rawjson.SkipSpace(text, end)+1)
	}
	return true
}
