package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
)

func (r router) healthRoutes(app *handlers.App) {
	r.get("/metrics", auth.Read, app.Metrics)
	r.get(clusterAPI+"/health", auth.Read, app.Health)
	r.get(clusterAPI+"/health/stream", auth.Read, app.HealthStream, streaming)
	r.get(clusterAPI+"/health/outages", auth.Read, app.Outages)
	r.get(clusterPage+"/health", auth.Read, app.HealthPage)
	r.get(clusterPage+"/health/live", auth.Read, app.HealthLive, streaming)
	r.get(clusterPage+"/health/banner", auth.Read, app.HealthBanner)
}

func (r router) groupRoutes(app *handlers.App) {
	const groupAPI, groupPage = clusterAPI + "/groups/{group}", clusterPage + "/groups/{group}"
	r.get(clusterAPI+"/groups", auth.Read, app.Groups)
	r.get(groupAPI, auth.Read, app.Group)
	r.delete(groupAPI, auth.Manage, app.DeleteGroup)
	r.post(groupAPI+"/reset/preview", auth.Manage, app.PreviewReset)
	r.post(groupAPI+"/reset", auth.Manage, app.Reset, upload(16<<20))

	r.get(clusterPage+"/groups", auth.Read, app.GroupsPage)
	r.get(clusterPage+"/live/groups", auth.Read, app.GroupsLive, streaming) // a group may be named "live"
	r.get(topicPage+"/groups", auth.Read, app.GroupsPage)
	r.get(topicPage+"/groups/live", auth.Read, app.GroupsLive, streaming)
	r.get(groupPage, auth.Read, app.GroupPage)
	r.get(groupPage+"/live", auth.Read, app.GroupLive, streaming)
	r.get(groupPage+"/reset", auth.Manage, app.ResetPage)
	r.post(groupPage+"/reset", auth.Manage, app.ResetForm, upload(16<<20))
	r.post(groupPage+"/delete", auth.Manage, app.DeleteGroupForm)
}
