package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
)

func (r router) browseRoutes(app *handlers.App) {
	r.get(clusterAPI+"/topics", auth.Read, app.ListTopics)
	r.get(clusterPage+"/topics", auth.Read, app.TopicListPage)
}
