package handlers

import (
	"io"
	"net/http"

	"github.com/tidemark-kafka/tidemark/internal/policies"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/views"
)

func (a *App) manager(r *http.Request) policies.Manager {
	return policies.Manager{Cluster: ClusterOf(r), Audit: a.Audit}
}

// CreateTopic creates the topic in the body.
func (a *App) CreateTopic(w http.ResponseWriter, r *http.Request) error {
	var topic policies.NewTopic
	if err := readJSON(r, &topic); err != nil {
		return err
	}
	if err := a.manager(r).Create(r.Context(), topic); err != nil {
		return err
	}
	w.Header().Set("Location", views.APIURL(r.Context(), "/topics/"+topic.Name+"/policy"))
	return writeLayout(w, r, http.StatusCreated, topic.Name)
}

func writeLayout(w http.ResponseWriter, r *http.Request, status int, name string) error {
	layout := map[string]any{"name": name}
	// The change is made, so a failure to read it back is none of the request's.
	if topic, _ := ClusterOf(r).Kafka.Topic(r.Context(), name); len(topic.Partitions) > 0 {
		layout["partitions"], layout["replicationFactor"] = len(topic.Partitions), len(topic.Partitions[0].Replicas)
	}
	return writeJSON(w, status, layout)
}

// DeleteTopic deletes a topic that confirm names.
func (a *App) DeleteTopic(w http.ResponseWriter, r *http.Request) error {
	err := a.manager(r).Delete(r.Context(), TopicOf(r), r.URL.Query().Get("confirm"))
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// EmptyTopic removes the records of a topic that confirm names.
func (a *App) EmptyTopic(w http.ResponseWriter, r *http.Request) error {
	err := a.manager(r).Empty(r.Context(), TopicOf(r), r.URL.Query().Get("confirm"))
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// AddPartitions grows a topic to the count in the body.
func (a *App) AddPartitions(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Partitions int32 `json:"partitions"`
	}
	if err := readJSON(r, &body); err != nil {
		return err
	}
	if err := a.manager(r).AddPartitions(r.Context(), TopicOf(r), body.Partitions); err != nil {
		return err
	}
	return writeLayout(w, r, http.StatusOK, TopicOf(r))
}

// Policy answers with a topic's configs.
func (a *App) Policy(w http.ResponseWriter, r *http.Request) error {
	policy, err := ClusterOf(r).Kafka.Policy(r.Context(), TopicOf(r))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"configs": policy})
}

// PatchPolicy sets or resets the configs in the body.
func (a *App) PatchPolicy(w http.ResponseWriter, r *http.Request) error {
	if err := onlyParameters(r, "confirm"); err != nil {
		return err
	}
	rule := policies.Rule{Topics: policies.Names{TopicOf(r)}}
	if err := readJSON(r, &rule.Configs); err != nil {
		return err
	}
	if _, err := ClusterOf(r).Kafka.Topic(r.Context(), TopicOf(r)); err != nil { // a name, never a pattern
		return err
	}
	if _, err := a.manager(r).Apply(r.Context(), r.URL.Query()["confirm"], rule); err != nil {
		return err
	}
	return a.Policy(w, r)
}

// ApplyPolicies applies the policy file in the body, or only plans it.
func (a *App) ApplyPolicies(w http.ResponseWriter, r *http.Request) error {
	if err := onlyParameters(r, "confirm", "dryRun"); err != nil {
		return err
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	rules, err := policies.Parse(body)
	if err != nil {
		return err
	}
	query := r.URL.Query()
	dryRun := query.Has("dryRun") && query.Get("dryRun") != "false"
	plans, err := a.manager(r).Run(r.Context(), dryRun, policies.Split(query["confirm"]...), rules...)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"topics": plans})
}

// onlyParameters refuses any other, since a misspelt dryRun must not change anything.
func onlyParameters(r *http.Request, names ...string) error {
	query := r.URL.Query()
	for _, name := range names {
		query.Del(name)
	}
	for name := range query {
		return problem.New(problem.Invalid, "this route takes no parameter %q", name)
	}
	return nil
}
