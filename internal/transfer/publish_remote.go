package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/remote"
)

// Through makes a change of the file on a console, applies it, and waits for that.
func (c *PublishCommand) Through(ctx context.Context, console remote.Console, cluster string, out io.Writer) error {
	if c.Compression != "" || c.Partitioner != "" || c.ByHash {
		return errors.New("with --server, the console's settings take the place of --compression, --partitioner and --by-hash")
	}
	var shown progress
	defer shown.end()
	change, err := c.preview(ctx, console, cluster, &shown)
	if err != nil {
		return asFlags(err)
	}
	verb, page := "Previewed", console.Page(cluster, "/changes/"+change.ID)
	// --confirm was given before anyone saw the file, and a step that failed leaves an empty one.
	if change.Mode == changes.Replace && change.Added+change.Changed+change.Unchanged == 0 && change.Deleted > 0 && !c.DryRun {
		return fmt.Errorf("nothing was written, since the file would leave %s without any key; if that is meant, apply the change at %s", c.Topic, page)
	}
	if !c.DryRun {
		if err := c.apply(ctx, console, cluster, change, &shown); err != nil {
			return fmt.Errorf("%w\nthe change is at %s", asFlags(err), page)
		}
		verb = "Applied"
	}
	shown.end()
	_, err = fmt.Fprintf(out, "%s%s change %s to %s: %s.\n%s\n", describeColumns(change.File.Columns), verb, change.ID, c.Topic, describeChange(change), page)
	return err
}

func describeChange(c *changes.Change) string {
	if c.Mode == changes.Append {
		return fmt.Sprintf("%s appended, with no diff and no undo: %s", count(c.Added, "record"), c.NoDiff)
	}
	text := fmt.Sprintf("%d added, %d changed, %d deleted, %d unchanged", c.Added, c.Changed, c.Deleted, c.Unchanged)
	note := func(keys int, format string) {
		if keys > 0 {
			text += ".\n" + fmt.Sprintf(format, count(keys, "key"))
		}
	}
	note(c.Retyped, "A field changes its type in %s")
	note(c.LostFields, "A field is lost in %s")
	note(c.Repeated, "The file repeats %s; the last record counts")
	note(c.Skipped, "It skipped %s that others had changed")
	note(c.Overwrote, "It overwrote %s that others wrote meanwhile")
	return text
}

func (c *PublishCommand) preview(ctx context.Context, console remote.Console, cluster string, shown *progress) (*changes.Change, error) {
	file, err := c.open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	query := url.Values{
		"name": {info.Name()}, "format": {c.Format}, "separator": {c.Separator}, "keyColumn": {c.KeyColumn}, "types": {c.Types},
		"mode": {c.Mode}, "atomic": {strconv.FormatBool(c.Atomic)},
	}
	var change changes.Change
	body := io.TeeReader(file, shown.bytesOf("Previewing", info.Size()))
	return &change, console.Call(ctx, http.MethodPost, cluster, "/topics/"+url.PathEscape(c.Topic)+"/changes", query, body, &change)
}

func (c *PublishCommand) apply(ctx context.Context, console remote.Console, cluster string, change *changes.Change, shown *progress) error {
	route := "/changes/" + url.PathEscape(change.ID)
	err := console.Call(ctx, http.MethodPost, cluster, route+"/apply", url.Values{"onConflict": {c.OnConflict}, "confirm": {c.Confirm}}, nil, change)
	for pause := 10 * time.Millisecond; err == nil && change.Status == changes.Applying; pause = min(2*pause, 200*time.Millisecond) {
		shown.show("Applying", int64(change.Written), int64(change.Records))
		time.Sleep(pause)
		if err = console.Call(ctx, http.MethodGet, cluster, route, nil, nil, change); err != nil {
			err = fmt.Errorf("the console may still be applying it: %w", err)
		}
	}
	if err == nil && change.Status != changes.Applied {
		return fmt.Errorf("it is %s, and can be finished or undone in the console: %s", change.Status, change.Error)
	}
	return err
}
