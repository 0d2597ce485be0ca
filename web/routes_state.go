package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/web/stream"
)

func (r router) stateRoutes(app *handlers.App) {
	r.get(topicAPI+"/state", auth.Read, app.State)
	r.get(topicAPI+"/key", auth.Read, app.Key, slow)
	r.get(clusterAPI+"/stream", auth.Stream, stream.Handler(app), streaming)
	r.get(clusterPage+"/streams", auth.Read, app.StreamsPage)
}
