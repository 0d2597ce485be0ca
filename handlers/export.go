package handlers

import (
	"io"
	"mime"
	"net/http"
	"strconv"

	"github.com/tidemark-kafka/tidemark/internal/transfer"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

// Export answers with a topic's state as a file.
func (a *App) Export(w http.ResponseWriter, r *http.Request) error {
	sel, err := selectionOf(r)
	if err != nil {
		return err
	}
	var options transfer.ExportOptions
	options.Format, options.Separator = recordsfile.Format(r.FormValue("format")), r.FormValue("separator")
	options.AllowInexact, _ = strconv.ParseBool(r.FormValue("allowInexact"))
	export, err := transfer.NewExport(r.Context(), ClusterOf(r), sel, options)
	if err != nil {
		return err
	}
	name, mediaType := export.FileName()
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	w.Header().Set(transfer.CountHeader, strconv.Itoa(export.Len()))
	body := &watchedBody{Writer: w}
	if err = export.Write(r.Context(), body); err != nil && body.begun {
		Abort(r, err)
	}
	return err
}

// watchedBody knows whether it is too late to answer with an error.
type watchedBody struct {
	io.Writer
	begun bool
}

func (b *watchedBody) Write(data []byte) (int, error) {
	b.begun = true
	return b.Writer.Write(data)
}
