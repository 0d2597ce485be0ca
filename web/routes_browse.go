package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
)

func (r router) browseRoutes(app *handlers.App) {
	r.get(clusterAPI+"/topics", auth.Read, app.ListTopics)
	r.get(clusterPage+"/topics", auth.Read, app.TopicListPage)
	r.get(topicPage, auth.Read, app.StatePage)
	r.get(topicPage+"/count", auth.Read, app.KeyCount)
	r.get(topicPage+"/key", auth.Read, app.KeyPage, slow)
	r.get(topicPage+"/download", auth.Read, app.DownloadKey, slow)
}
