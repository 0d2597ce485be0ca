package views

import (
	"context"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/logs"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Log is one page of a topic's log, or why there is none.
type Log struct {
	logs.Query
	Form       url.Values // the query as it was typed
	View       *format.View
	Partitions int
	Search     *logs.Search
	Err        error
}

// Follows reports whether new records belong on top of this page.
func (l *Log) Follows() bool {
	return !l.OldestFirst && l.After == "" && l.Offset == nil && l.Until.IsZero()
}

// url is an address with the page's query, but for its place in the paging.
func (l *Log) url(ctx context.Context, path string, more ...string) string {
	return TopicURL(ctx, l.Topic, path, append(carry(l.Form, "q", "filter", "from", "since", "until", "partition", "offset", "limit"), more...)...)
}

// carry returns some of a form's fields as the query of URL.
func carry(form url.Values, names ...string) (query []string) {
	for _, name := range names {
		query = append(query, name, form.Get(name))
	}
	return query
}

func (l *Log) narrows() bool {
	return l.Filter != nil || l.Partition != nil || l.Offset != nil || !l.Since.IsZero() || !l.Until.IsZero()
}

// recordURL is TopicURL for a page about one record.
func recordURL(ctx context.Context, r *kafkacore.Record, path string, query ...string) string {
	return TopicURL(ctx, r.Topic, path, append(query, "partition", strconv.Itoa(int(r.Partition)), "offset", strconv.FormatInt(r.Offset, 10))...)
}

// finder matches the text that was searched for. It is nil if there is none.
func (l *Log) finder() *regexp.Regexp {
	text := l.Form.Get("q")
	if text == "" {
		return nil
	}
	finder, _ := regexp.Compile("(?i)" + regexp.QuoteMeta(text)) // nil for bytes that are not text
	return finder
}

// excerpt is a line of text with a part to mark.
type excerpt struct{ before, marked, after string }

// excerptOf cuts text to a cell's length, around its first match.
func excerptOf(text string, finder *regexp.Regexp) excerpt {
	const lead = 40
	var at []int
	if finder != nil {
		at = finder.FindStringIndex(text)
	}
	if at == nil {
		return excerpt{before: cut([]byte(text), cellLength)}
	}
	before := text[:at[0]]
	if start := len(before) - lead; start > lead/2 {
		for !utf8.RuneStart(before[start]) && start < len(before)-1 {
			start++
		}
		before = "…" + before[start:]
	}
	return excerpt{before, cut([]byte(text[at[0]:at[1]]), cellLength), cut([]byte(text[at[1]:]), cellLength)}
}

// MissingPartitions says which partitions a search has left out, if any.
func MissingPartitions(ids []int) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = strconv.Itoa(id)
	}
	return when(len(ids) > 0, "Records may be missing here: partition"+when(len(ids) > 1, "s")+" "+strings.Join(names, ", ")+" cannot be reached.")
}

// localValue is a time as an input of the type datetime-local holds it, in UTC.
func localValue(t time.Time) string {
	return when(!t.IsZero(), t.UTC().Format("2006-01-02T15:04:05.999"))
}
