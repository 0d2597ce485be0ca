// Package units reads and writes sizes and durations as people type them.
package units

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, typed as "1 GiB", "500MB" or "1024".
type Size int64

// ParseSize reads a size.
func ParseSize(text string) (Size, error) {
	n, err := humanize.ParseBigBytes(strings.TrimSpace(text))
	// A comma is a decimal point to some and a thousands separator to others.
	if err != nil || !n.IsInt64() || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size, such as 512 MiB or 1.5 GB", text)
	}
	return Size(n.Int64()), nil
}

// UnmarshalText is ParseSize, for flags and YAML.
func (s *Size) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSize(string(text))
	return err
}

// String rounds the size for reading; it may not parse back to the same number.
func (s Size) String() string {
	return strings.Replace(humanize.IBytes(uint64(max(s, 0))), ".0 ", " ", 1)
}

// Duration is a length of time, typed as "7d", "1h 30m" or "250ms".
type Duration time.Duration

// Day is 24 hours.
const Day = 24 * time.Hour

var durationUnits = []struct {
	name   string
	length time.Duration
}{{"d", Day}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}}

var durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(ms|[dhms]) *`)

// ParseDuration reads a duration. Every number but a lone 0 needs its unit.
func ParseDuration(text string) (Duration, error) {
	total := new(big.Rat)
	for rest := strings.TrimSpace(text); rest != "0"; {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, fmt.Errorf("%q is not a duration, such as 7d, 1h 30m or 250ms", text)
		}
		number, _ := new(big.Rat).SetString(part[1])
		for _, unit := range durationUnits {
			if unit.name == part[2] {
				total.Add(total, number.Mul(number, big.NewRat(int64(unit.length), 1)))
			}
		}
		if rest = rest[len(part[0]):]; rest == "" {
			break
		}
	}
	if total.Cmp(big.NewRat(math.MaxInt64, 1)) > 0 {
		return 0, fmt.Errorf("%q is longer than 292 years", text)
	}
	return Duration(new(big.Int).Quo(total.Num(), total.Denom()).Int64()), nil
}

// UnmarshalText is ParseDuration, for flags and YAML.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}

// String is exact to the millisecond.
func (d Duration) String() string { return d.format(len(durationUnits)) }

// Rough gives only the two largest units.
func (d Duration) Rough() string { return d.format(2) }

func (d Duration) format(places int) string {
	var parts []string
	rest := time.Duration(d)
	for _, unit := range durationUnits {
		if n := rest / unit.length; n > 0 && places > 0 {
			parts = append(parts, fmt.Sprintf("%d%s", n, unit.name))
		}
		if rest %= unit.length; len(parts) > 0 {
			places--
		}
	}
	if len(parts) == 0 {
		return "0s"
	}
	return strings.Join(parts, " ")
}
