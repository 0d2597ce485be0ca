package schema

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/avro"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// logicalType is a *clockType or a bytesType.
type logicalType interface{ shape() byte }

// bytesType is a logical type on bytes or fixed.
type bytesType interface {
	append(dst, data []byte) ([]byte, error)
	parse(json gjson.Result) ([]byte, error)
}

func logicalTypeOf(node *avro.SchemaNode) logicalType {
	switch name := node.LogicalType; {
	case !node.OkLogicalType():
	case name == "decimal", name == "big-decimal":
		return &decimalType{node}
	case name == "uuid" && node.Type == "fixed":
		return uuidType{}
	case clocks[name] != nil:
		return clocks[name]
	}
	return nil
}

// clockType is a date, a time of day or a timestamp, counted in ticks.
type clockType struct {
	tick   time.Duration
	layout string
}

const day = 24 * time.Hour

var clocks = map[string]*clockType{
	"date":                   {day, "2006-01-02"},
	"time-millis":            {time.Millisecond, "15:04:05.000"},
	"time-micros":            {time.Microsecond, "15:04:05.000000"},
	"timestamp-millis":       {time.Millisecond, "2006-01-02T15:04:05.000Z07:00"},
	"timestamp-micros":       {time.Microsecond, "2006-01-02T15:04:05.000000Z07:00"},
	"timestamp-nanos":        {time.Nanosecond, "2006-01-02T15:04:05.000000000Z07:00"},
	"local-timestamp-millis": {time.Millisecond, "2006-01-02T15:04:05.000"},
	"local-timestamp-micros": {time.Microsecond, "2006-01-02T15:04:05.000000"},
	"local-timestamp-nanos":  {time.Nanosecond, "2006-01-02T15:04:05.000000000"},
}

func (*clockType) shape() byte { return '"' }

func (c *clockType) ofDay() bool { return c.layout[0] == '1' }

func (c *clockType) time(ticks int64) time.Time {
	if c.tick == day {
		return time.Unix(ticks*int64(day.Seconds()), 0).UTC()
	}
	perSecond := int64(time.Second / c.tick)
	return time.Unix(ticks/perSecond, ticks%perSecond*int64(c.tick)).UTC()
}

// append keeps as a number what the layout cannot hold, such as the largest
// long standing for "never".
func (c *clockType) append(dst []byte, ticks int64) []byte {
	t := c.time(ticks)
	if t.Year() < 1 || t.Year() > 9999 || c.ofDay() && uint64(ticks) >= uint64(day/c.tick) {
		return strconv.AppendInt(dst, ticks, 10)
	}
	return append(t.AppendFormat(append(dst, '"'), c.layout), '"')
}

// anyFraction takes the fraction out of a layout, which then reads any or none.
var anyFraction = strings.NewReplacer(".000000000", "", ".000000", "", ".000", "")

func (c *clockType) parse(text string) (int64, error) {
	t, err := time.Parse(anyFraction.Replace(c.layout), text)
	if c.ofDay() {
		t = t.AddDate(1970, 0, 0)
	}
	ticks := t.Unix() / int64(day.Seconds())
	if c.tick != day {
		ticks = t.Unix()*int64(time.Second/c.tick) + int64(t.Nanosecond())/int64(c.tick)
	}
	if err != nil || !c.time(ticks).Equal(t) {
		return 0, fmt.Errorf("expected a value such as %q", time.Date(2026, 1, 31, 9, 30, 0, 0, time.UTC).Format(c.layout))
	}
	return ticks, nil
}

type uuidType struct{}

func (uuidType) shape() byte { return '"' }

func (uuidType) append(dst, id []byte) ([]byte, error) {
	return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, id[:4], id[4:6], id[6:8], id[8:10], id[10:]), nil
}

func (uuidType) parse(json gjson.Result) ([]byte, error) {
	id, err := hex.DecodeString(strings.ReplaceAll(json.Str, "-", ""))
	if err != nil || len(id) != 16 {
		return nil, errors.New("expected a UUID")
	}
	return id, nil
}

// decimalType is a decimal, or a big-decimal, whose values carry their own scale.
type decimalType struct{ *avro.SchemaNode }

const maxDigits = 2000

var errLongDecimal = fmt.Errorf("a decimal has more than %d digits", maxDigits)

func (*decimalType) shape() byte { return '0' }

func (d *decimalType) append(dst, data []byte) ([]byte, error) {
	scale := int64(d.Scale)
	if d.LogicalType == "big-decimal" {
		r := avroReader{in: data}
		if data, scale = r.take(r.long()), r.long(); r.err != nil {
			return nil, r.err
		}
	}
	if len(data) > maxDigits/2 || max(scale, -scale) > maxDigits {
		return nil, errLongDecimal
	}
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		dst = append(dst, '-')
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))), n)
	}
	if scale < 0 {
		return strconv.AppendInt(append(n.Append(dst, 10), 'e'), -scale, 10), nil
	}
	digits := n.Text(10)
	digits = strings.Repeat("0", max(int(scale)+1-len(digits), 0)) + digits
	whole := len(digits) - int(scale)
	if dst = append(dst, digits[:whole]...); scale > 0 {
		dst = append(append(dst, '.'), digits[whole:]...)
	}
	return dst, nil
}

func (d *decimalType) parse(json gjson.Result) ([]byte, error) {
	text := cmp.Or(json.Str, json.Raw)
	if !rawjson.IsNumber([]byte(text)) {
		return nil, errors.New("expected a decimal number")
	}
	mantissa, power, _ := strings.Cut(strings.ToLower(text), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, err := strconv.Atoi(cmp.Or(power, "0"))
	if err != nil || len(text) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		return nil, errLongDecimal
	}
	n, _ := new(big.Int).SetString(whole+fraction, 10)
	scale := len(fraction) - exponent
	if d.LogicalType == "big-decimal" {
		return binary.AppendVarint(appendSized(nil, twosComplement(n, 0)), int64(scale)), nil
	}
	if scale <= d.Scale {
		n.Mul(n, powerOfTen(d.Scale-scale))
	} else if _, rest := n.QuoRem(n, powerOfTen(scale-d.Scale), new(big.Int)); rest.Sign() != 0 {
		return nil, fmt.Errorf("expected at most %d decimal places", d.Scale)
	}
	if len(new(big.Int).Abs(n).Text(10)) > d.Precision {
		return nil, fmt.Errorf("expected at most %d digits, %d of them decimal places", d.Precision, d.Scale)
	}
	return twosComplement(n, d.Size), nil
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// twosComplement returns n, big-endian, in as few bytes as it fits but no fewer than size.
func twosComplement(n *big.Int, size int) []byte {
	negative := n.Sign() < 0
	if negative {
		n = new(big.Int).Not(n)
	}
	data := n.FillBytes(make([]byte, max(n.BitLen()/8+1, size)))
	if negative {
		for i := range data {
			data[i] = ^data[i]
		}
	}
	return data
}
