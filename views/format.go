package views

import (
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/a-h/templ"
	"github.com/dustin/go-humanize"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/units"
)

type integer interface{ ~int | ~int32 | ~int64 }

// Count writes 1234567 as "1,234,567".
func Count[N integer](n N) string { return humanize.Comma(int64(n)) }

// Plural writes "1 key" or "2 keys".
func Plural[N integer](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Size writes a number of bytes as "1.5 MiB".
func Size[N integer](bytes N) string { return units.Size(bytes).String() }

// Duration writes a length of time as "2h 5m".
func Duration(d time.Duration) string { return units.Duration(d).Rough() }

// Sentence gives an error's text a capital and a full stop.
func Sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

// Needs disables a button, and says why, unless the caller may do this to the topic.
func Needs(ctx context.Context, action auth.Action, topic string) templ.Attributes {
	if err := check(ctx, action, topic); err != nil {
		return templ.Attributes{"disabled": true, "title": err.Error()}
	}
	return nil
}

// Current marks the link that leads to where the reader is.
func Current(is bool) templ.Attributes {
	if is {
		return templ.Attributes{"aria-current": "page"}
	}
	return nil
}
