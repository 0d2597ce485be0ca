package views

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"github.com/a-h/templ"

	"github.com/tidemark-kafka/tidemark/internal/health"
)

const topicsPerPage = 100

// TopicList is the topics that match a search.
type TopicList struct {
	Query, Sort string
	Internal    bool // Kafka's own topics are included
	Page        int
	Topics      []health.Topic // of all pages
	Unreachable bool           // Kafka has never answered
}

func (l TopicList) pages() int { return max(1, (len(l.Topics)+topicsPerPage-1)/topicsPerPage) }

func (l TopicList) page() int { return min(l.Page, l.pages()) }

func (l TopicList) shown() []health.Topic {
	return l.Topics[(l.page()-1)*topicsPerPage : min(l.page()*topicsPerPage, len(l.Topics))]
}

// url returns the address of a page, or "" if there is no such page.
func (l TopicList) url(ctx context.Context, sort string, page int) string {
	if page < 1 || page > l.pages() {
		return ""
	}
	return ClusterURL(ctx, "/topics", "q", l.Query, "sort", sort, "internal", when(l.Internal, "on"), "page", when(page > 1, strconv.Itoa(page)))
}

// sortBy returns the order that a click on a column asks for, and the column's attributes.
// First is the order that the column starts with.
func (l TopicList) sortBy(column, first string) (string, templ.Attributes) {
	switch cmp.Or(l.Sort, "name") {
	case column:
		return "-" + column, templ.Attributes{"aria-sort": "ascending"}
	case "-" + column:
		return column, templ.Attributes{"aria-sort": "descending"}
	}
	return first, nil
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// keptFor says how long a topic that deletes keeps a record.
func keptFor(t health.Topic) string {
	ms, err := strconv.ParseInt(t.RetentionMs, 10, 64)
	if err != nil || ms < 0 || ms > math.MaxInt64/int64(time.Millisecond) || t.CleanupPolicy == "compact" {
		return ""
	}
	return "kept " + Duration(time.Duration(ms)*time.Millisecond)
}
