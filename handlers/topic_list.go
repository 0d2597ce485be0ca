package handlers

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/views"
)

var topicOrders = map[string]func(a, b health.Topic) int{
	"name":       func(a, b health.Topic) int { return cmp.Compare(a.Name, b.Name) },
	"policy":     func(a, b health.Topic) int { return cmp.Compare(a.CleanupPolicy, b.CleanupPolicy) },
	"partitions": func(a, b health.Topic) int { return cmp.Compare(a.Partitions, b.Partitions) },
	"size":       func(a, b health.Topic) int { return cmp.Compare(a.Size, b.Size) },
	"rate":       func(a, b health.Topic) int { return cmp.Compare(a.Rate, b.Rate) },
}

// listTopics returns the topics that the caller may read and whose names hold
// each word of q, in the order that sort names; a leading - reverses it.
func listTopics(r *http.Request) ([]health.Topic, error) {
	name, reversed := strings.CutPrefix(cmp.Or(r.FormValue("sort"), "name"), "-")
	order := topicOrders[name]
	if order == nil {
		return nil, problem.New(problem.Invalid, "sort must be name, policy, partitions, size or rate, not %q", name)
	}
	cluster, caller := ClusterOf(r), auth.From(r.Context())
	topics, err := cluster.Health.Topics(r.Context())
	if err != nil {
		return nil, err
	}
	words := strings.Fields(strings.ToLower(r.FormValue("q")))
	topics = slices.DeleteFunc(topics, func(t health.Topic) bool {
		lacks := func(word string) bool { return !strings.Contains(strings.ToLower(t.Name), word) }
		return slices.ContainsFunc(words, lacks) || !caller.Can(auth.Read, cluster.Name, t.Name)
	})
	slices.SortFunc(topics, func(a, b health.Topic) int {
		if reversed {
			return cmp.Or(order(b, a), cmp.Compare(a.Name, b.Name))
		}
		return cmp.Or(order(a, b), cmp.Compare(a.Name, b.Name))
	})
	return topics, nil
}

// ListTopics answers with the topics and their figures.
func (a *App) ListTopics(w http.ResponseWriter, r *http.Request) error {
	topics, err := listTopics(r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"topics": append([]health.Topic{}, topics...)})
}

// TopicListPage shows one page of the topics.
func (a *App) TopicListPage(w http.ResponseWriter, r *http.Request) error {
	page, err := intValue(r, "page", 1, 1, math.MaxInt32)
	if err != nil {
		return err
	}
	list := views.TopicList{Query: r.FormValue("q"), Sort: r.FormValue("sort"), Internal: r.FormValue("internal") != ""}
	topics, err := listTopics(r)
	if err != nil && problem.Of(err).Kind != problem.Unavailable {
		return err
	}
	for _, t := range topics {
		if list.Internal || !t.Internal && !auth.InternalTopic(t.Name) {
			list.Topics = append(list.Topics, t)
		}
	}
	list.Page, list.Unreachable = int(page), err != nil
	return render(w, r, views.TopicListPage(list))
}
