package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
)

func (r router) forwarderRoutes(app *handlers.App) {
	const oneAPI, onePage = clusterAPI + "/forwarders/{forwarder}", clusterPage + "/forwarders/{forwarder}"
	r.get(clusterAPI+"/forwarders", auth.Read, app.ListForwarders)
	r.get(oneAPI, auth.Read, app.Forwarder)
	r.post(oneAPI+"/pause", auth.Manage, app.PauseForwarder(true, app.Forwarder))
	r.post(oneAPI+"/resume", auth.Manage, app.PauseForwarder(false, app.Forwarder))

	r.get(clusterPage+"/forwarders", auth.Read, app.ForwardersPage)
	r.get(clusterPage+"/forwarders/live", auth.Read, app.ForwardersLive, streaming)
	r.post(onePage+"/pause", auth.Manage, app.PauseForwarder(true, handlers.ToForwarders))
	r.post(onePage+"/resume", auth.Manage, app.PauseForwarder(false, handlers.ToForwarders))

	r.get(topicAPI+"/dead-letters", auth.Read, app.DeadLetters)
	r.get(topicPage+"/dead-letters", auth.Read, app.DeadLettersPage)
	r.get(clusterPage+"/dead-letters", auth.Read, handlers.ToDeadLetters)
	// A redrive only reads this topic. Its changes ask for the right to write to theirs.
	r.post(topicAPI+"/dead-letters/redrive", auth.Read, app.Redrive, slow)
	r.post(topicPage+"/dead-letters/redrive", auth.Read, app.RedriveForm, slow)
}
