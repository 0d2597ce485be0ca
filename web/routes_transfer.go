package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/transfer"
)

func (r router) transferRoutes(app *handlers.App) {
	records := func(l *limits) { l.body = transfer.MaxWriteBytes }

	r.get(topicAPI+"/export", auth.Read, app.Export, slow)
	r.get(topicPage+"/export", auth.Read, app.Export, slow) // the same, but a refusal is a page
	r.post(topicAPI+"/records", auth.Write, app.WriteRecords, records)
	r.post("/produce", auth.Write, app.Produce, records) // the handler checks each topic in the body
}
