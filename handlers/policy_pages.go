package handlers

import (
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/policies"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/views"
)

// PolicyPage shows a topic's policy as a form.
func (a *App) PolicyPage(w http.ResponseWriter, r *http.Request) (err error) {
	ctx, kafka := r.Context(), ClusterOf(r).Kafka
	page := views.PolicyData{Records: -1}
	if page.Topic, err = kafka.Topic(ctx, TopicOf(r)); err != nil {
		return err
	}
	// Whoever may not read the configs can still use the rest of the page.
	page.Policy, page.Err = kafka.Policy(ctx, TopicOf(r))
	if records, err := a.manager(r).Records(ctx, TopicOf(r), time.Time{}); err == nil {
		page.Records = records
	}
	return render(w, r, views.PolicyPage(page))
}

// PoliciesPage shows the form that applies one policy to many topics.
func (a *App) PoliciesPage(w http.ResponseWriter, r *http.Request) error {
	return render(w, r, views.PoliciesPage(r.FormValue("topics")))
}

// editedConfigs returns the configs whose field differs from what the form
// first held. An emptied field resets its config.
func editedConfigs(r *http.Request) (policies.Values, error) {
	if err := r.ParseForm(); err != nil {
		return nil, problem.New(problem.Invalid, "the form cannot be read: %w", err)
	}
	configs := policies.Values{}
	for field := range r.PostForm {
		name, ok := strings.CutPrefix(field, "set.")
		value := strings.TrimSpace(r.PostForm.Get(field))
		if !ok || value == r.PostForm.Get("was."+name) {
			continue
		}
		if configs[name] = nil; value != "" {
			configs[name] = &value
		}
	}
	return configs, nil
}

// SubmitPolicy shows what a policy form would change, and changes it once that was reviewed.
func (a *App) SubmitPolicy(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	configs, err := editedConfigs(r)
	if err != nil {
		return err
	}
	rule := policies.Rule{Topics: policies.Split(r.PostForm["topics"]...), Preset: r.PostForm.Get("preset"), Configs: configs}
	reviewed := r.PostForm.Has("reviewed")
	plans, err := a.manager(r).Run(ctx, !reviewed, policies.Split(r.PostForm.Get("confirm")), rule)
	switch {
	case err != nil:
		return err
	case !reviewed:
		return render(w, r, views.PolicyReview(plans, r.PostForm))
	case len(plans) == 1:
		return redirect(w, r, views.TopicURL(ctx, plans[0].Topic, "/policy"), "The policy was changed.")
	}
	return redirect(w, r, views.ClusterURL(ctx, "/topics"), "The policy was applied to "+views.Plural(len(plans), "topic")+".")
}

// NewTopicPage shows the form that creates a topic.
func (a *App) NewTopicPage(w http.ResponseWriter, r *http.Request) error {
	return render(w, r, views.NewTopicPage(r.FormValue("name")))
}

// SubmitNewTopic creates the topic of that form.
func (a *App) SubmitNewTopic(w http.ResponseWriter, r *http.Request) error {
	configs, err := editedConfigs(r)
	if err != nil {
		return err
	}
	partitions, err := intValue(r, "partitions", 0, 1, policies.MaxPartitions)
	if err != nil {
		return err
	}
	replicas, err := intValue(r, "replicas", 0, 1, math.MaxInt16)
	if err != nil {
		return err
	}
	topic := policies.NewTopic{
		Name: strings.TrimSpace(r.FormValue("name")), Partitions: int32(partitions), ReplicationFactor: int16(replicas),
		Preset: r.FormValue("preset"), Configs: configs,
	}
	if err := a.manager(r).Create(r.Context(), topic); err != nil {
		return err
	}
	return redirect(w, r, views.TopicURL(r.Context(), topic.Name, ""), "The topic was created.")
}

// SubmitPartitions grows a topic to the count in the form.
func (a *App) SubmitPartitions(w http.ResponseWriter, r *http.Request) error {
	total, err := intValue(r, "partitions", 0, 1, policies.MaxPartitions)
	if err != nil {
		return err
	}
	if err := a.manager(r).AddPartitions(r.Context(), TopicOf(r), int32(total)); err != nil {
		return err
	}
	return redirect(w, r, views.TopicURL(r.Context(), TopicOf(r), "/policy"), "The topic now has "+views.Plural(total, "partition")+".")
}

// SubmitEmptyTopic empties the topic that the form confirms.
func (a *App) SubmitEmptyTopic(w http.ResponseWriter, r *http.Request) error {
	if err := a.manager(r).Empty(r.Context(), TopicOf(r), r.PostFormValue("confirm")); err != nil {
		return err
	}
	return redirect(w, r, views.TopicURL(r.Context(), TopicOf(r), "/policy"), "The topic was emptied.")
}

// SubmitDeleteTopic deletes the topic that the form confirms.
func (a *App) SubmitDeleteTopic(w http.ResponseWriter, r *http.Request) error {
	if err := a.manager(r).Delete(r.Context(), TopicOf(r), r.PostFormValue("confirm")); err != nil {
		return err
	}
	return redirect(w, r, views.ClusterURL(r.Context(), "/topics"), "The topic "+TopicOf(r)+" was deleted.")
}
