package views

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// ChangeData is a change with one page of its diff.
type ChangeData struct {
	*changes.Change
	Query changes.DiffQuery
	Diff  changes.Diff
}

// ChangeURL is ClusterURL for a page of a change; the empty path is the change itself.
func ChangeURL(ctx context.Context, id, path string, query ...string) string {
	return ClusterURL(ctx, "/changes/"+id+path, query...)
}

// pages returns what Pager takes.
func (d ChangeData) pages(ctx context.Context) (position, previous, next string) {
	after := d.Query.After
	url := func(after int) string {
		return ChangeURL(ctx, d.ID, "", "show", d.Query.Show, "after", strings.TrimPrefix(strconv.Itoa(after), "0"))
	}
	if after > 0 {
		previous = url(max(after-d.Query.Limit, 0))
	}
	if d.Diff.Next > 0 {
		next = url(d.Diff.Next)
	}
	return "Rows " + Count(after+1) + " to " + Count(after+len(d.Diff.Rows)), previous, next
}

type diffTab struct {
	label, show string
	count       int
}

// tabs lists the parts of the diff that hold anything. The first is always there.
func (d ChangeData) tabs() []diffTab {
	all := diffTab{"All differences", "", d.Changed + d.Deleted + d.Added + d.Skipped}
	if d.Mode == changes.Append {
		return []diffTab{{"Records", "", d.Added}}
	}
	return append([]diffTab{all}, slices.DeleteFunc([]diffTab{
		{"Changed", "changed", d.Changed}, {"Deleted", "deleted", d.Deleted}, {"Added", "added", d.Added},
		{"Skipped", "skipped", d.Skipped}, {"Unchanged", "unchanged", d.Unchanged},
		{"Repeated", "repeated", d.Repeated}, {"Overwritten", "overwrote", d.Overwrote},
	}, func(tab diffTab) bool { return tab.count == 0 })...)
}

var (
	changeTones = map[changes.Status]Tone{changes.Previewed: Neutral, changes.Applying: Info, changes.Applied: OK, changes.Failed: Danger}
	kindTones   = map[changes.Kind]Tone{
		changes.Changed: Info, changes.Deleted: Danger, changes.Added: OK, changes.Skipped: Warn, changes.Unchanged: Neutral,
	}
)

// changeSummary reads like "2 added, 1 deleted".
func changeSummary(c *changes.Change) string {
	if c.Mode == changes.Append {
		return Count(c.Added) + " appended"
	}
	var parts []string
	for i, n := range []int{c.Added, c.Changed, c.Deleted, c.Skipped} {
		if n > 0 {
			parts = append(parts, Count(n)+" "+[]string{"added", "changed", "deleted", "skipped"}[i])
		}
	}
	if parts == nil {
		return "no difference"
	}
	return strings.Join(parts, ", ")
}

func fileSummary(file *changes.File) string {
	text := "format " + string(file.Format)
	if file.Separator != "" {
		text += ", separator " + strconv.Quote(file.Separator)
	}
	for _, column := range file.Columns {
		if column.Key {
			text += ", key column " + column.Name
		}
	}
	return text
}

// partitionMove says where a key's copies go, if that is not where they are.
func partitionMove(row changes.Row) string {
	list := func(copies []kafkacore.Record) string {
		var partitions []int32
		for _, r := range copies {
			partitions = append(partitions, r.Partition)
		}
		slices.Sort(partitions)
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(partitions), "[]"), " ", ", ")
	}
	before, after := list(row.Before), list(row.After)
	if row.Kind != changes.Changed || before == after {
		return ""
	}
	return "Partitions " + before + " → " + after
}

// disabledBy disables a button, and says why, if there is a reason.
func disabledBy(reason error) templ.Attributes {
	if reason == nil {
		return nil
	}
	return templ.Attributes{"disabled": true, "title": reason.Error()}
}
