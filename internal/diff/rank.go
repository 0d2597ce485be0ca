package diff

import (
	"math"
	"math/big"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// Rank orders differences by how likely they are to be a mistake, highest
// first: type changes, then lost fields, then all others, and within each of
// these by the largest relative move of a number.
type Rank uint32

const (
	lostField Rank = 1 << 30
	retyped   Rank = 1 << 31
)

// RankOf ranks the difference between two valid JSON texts.
func RankOf(before, after []byte) Rank {
	var flags Rank
	var largest float64 // only orders; what is shown is worked out exactly
	w := walker{visit: func(_ string, kind Kind, a, b gjson.Result) {
		switch {
		case kind == Retyped:
			flags |= retyped
		case kind == Removed:
			flags |= lostField
		case kind == Changed && a.Type == gjson.Number:
			// Against the smaller side, so that a tenth ranks with ten times.
			if move := math.Abs(b.Num-a.Num) / min(math.Abs(a.Num), math.Abs(b.Num)); move > largest {
				largest = move
			}
		}
	}}
	w.compare("", 0, gjson.ParseBytes(before), gjson.ParseBytes(after))
	return flags | Rank(math.Float32bits(float32(largest))>>1)
}

// Retyped reports whether a field changed its type.
func (r Rank) Retyped() bool { return r&retyped != 0 }

// LostField reports whether a field is gone.
func (r Rank) LostField() bool { return r&lostField != 0 }

// modest matches numbers that are cheap to hold exactly; 1e999999999 is not.
var modest = regexp.MustCompile(`^-?[0-9.]{1,200}([eE][-+]?[0-9]{1,3})?$`)

// percent is the move from one number to another, or "" if there is none to give.
func percent(before, after string) string {
	if !modest.MatchString(before) || !modest.MatchString(after) {
		return ""
	}
	a, okA := new(big.Rat).SetString(before)
	b, okB := new(big.Rat).SetString(after)
	if !okA || !okB || a.Sign() == 0 || a.Cmp(b) == 0 {
		return ""
	}
	sign := "+"
	if b.Sub(b, a).Sign() < 0 {
		sign = "-"
	}
	size := b.Abs(b.Mul(b.Quo(b, a), big.NewRat(100, 1))).FloatString(2)
	if size == "0.00" {
		return sign + "<0.01%"
	}
	return sign + strings.TrimSuffix(strings.TrimRight(size, "0"), ".") + "%"
}
