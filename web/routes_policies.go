package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/policies"
)

func (r router) policyRoutes(app *handlers.App) {
	r.post(clusterAPI+"/topics", auth.Manage, app.CreateTopic)
	r.delete(topicAPI, auth.Manage, app.DeleteTopic)
	r.post(topicAPI+"/empty", auth.Manage, app.EmptyTopic)
	r.post(topicAPI+"/partitions", auth.Manage, app.AddPartitions)
	r.get(topicAPI+"/policy", auth.Read, app.Policy)
	r.patch(topicAPI+"/policy", auth.Manage, app.PatchPolicy)
	r.post(clusterAPI+"/policies", auth.Manage, app.ApplyPolicies, upload(policies.MaxFile))

	r.get(clusterPage+"/new-topic", auth.Manage, app.NewTopicPage)
	r.post(clusterPage+"/new-topic", auth.Manage, app.SubmitNewTopic)
	r.get(clusterPage+"/policies", auth.Manage, app.PoliciesPage)
	r.post(clusterPage+"/policies", auth.Manage, app.SubmitPolicy, slow)
	r.get(topicPage+"/policy", auth.Read, app.PolicyPage)
	r.post(topicPage+"/partitions", auth.Manage, app.SubmitPartitions)
	r.post(topicPage+"/empty", auth.Manage, app.SubmitEmptyTopic)
	r.post(topicPage+"/delete", auth.Manage, app.SubmitDeleteTopic)
}
