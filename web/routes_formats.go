package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
)

func (r router) formatRoutes(app *handlers.App) {
	r.get(topicAPI+"/formats", auth.Read, app.Formats)
	r.patch(topicAPI+"/formats", auth.Manage, app.SetFormats)
	r.get(topicPage+"/formats", auth.Read, app.FormatsPage)
	r.post(topicPage+"/formats", auth.Manage, app.SubmitFormats)
}
