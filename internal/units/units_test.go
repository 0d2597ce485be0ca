package units_test

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/internal/units"
)

func TestDurationsReadBackAsTheyPrint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := units.Duration(rapid.Int64Range(0, math.MaxInt64/1000000).Draw(t, "ms") * int64(time.Millisecond))
		if got, err := units.ParseDuration(want.String()); got != want || err != nil {
			t.Fatalf("%s reads as %s, %v", want, got, err)
		}
	})
}

func TestDurationsAsTyped(t *testing.T) {
	for text, want := range map[string]string{"0": "0s", " 7d ": "7d", "1.5 h": "1h 30m", "90m": "1h 30m", "1h30m15s": "1h 30m", "1d 5m": "1d", "250ms": "250ms"} {
		if got, err := units.ParseDuration(text); err != nil || got.Rough() != want {
			t.Errorf("%q reads as %s, %v; want %s", text, got.Rough(), err, want)
		}
	}
	for _, text := range []string{"", "7", "-1h", "1,5h", "1M", "1 month", "1h 30", "999999d"} {
		if got, err := units.ParseDuration(text); err == nil {
			t.Errorf("%q reads as %s", text, got)
		}
	}
}

func TestSizesAsTyped(t *testing.T) {
	for text, want := range map[string]units.Size{"1024": 1024, "1GiB": 1 << 30, " 1.5 mib ": 3 << 19, "500MB": 500e6} {
		if got, err := units.ParseSize(text); err != nil || got != want {
			t.Errorf("%q reads as %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1", "1,5 GiB", "many", "9 EiB"} {
		if got, err := units.ParseSize(text); err == nil {
			t.Errorf("%q reads as %d", text, got)
		}
	}
}

func FuzzUnits(f *testing.F) {
	f.Add("1.5 GiB")
	f.Add("1h 30.5m")
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := units.ParseSize(text); err == nil && size < 0 {
			t.Fatalf("a size of %d", size)
		}
		d, _ := units.ParseDuration(text)
		if again, err := units.ParseDuration(d.String()); err != nil || time.Duration(again) != time.Duration(d).Truncate(time.Millisecond) {
			t.Fatalf("%d is written as %s and read as %d, %v", d, d, again, err)
		}
	})
}
