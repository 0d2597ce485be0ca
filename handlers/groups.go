package handlers

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"github.com/tidemark-kafka/tidemark/internal/groups"
	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/views"
)

// Groups answers with the consumer groups, or those of one topic.
func (a *App) Groups(w http.ResponseWriter, r *http.Request) error {
	list, err := groups.Current(r.Context(), ClusterOf(r), r.FormValue("topic"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, list)
}

// Group answers with one group, its members and its partitions.
func (a *App) Group(w http.ResponseWriter, r *http.Request) error {
	g, err := groups.Get(r.Context(), ClusterOf(r), Param(r, "group"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, struct {
		health.Group
		Partitions []health.GroupPartition `json:"partitions"`
	}{g, g.Partitions()})
}

// DeleteGroup deletes a group that has no members.
func (a *App) DeleteGroup(w http.ResponseWriter, r *http.Request) error {
	if err := groups.Delete(r.Context(), ClusterOf(r), a.Audit, Param(r, "group"), r.FormValue("confirm")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// GroupsPage lists the consumer groups, or those of the topic in the path.
func (a *App) GroupsPage(w http.ResponseWriter, r *http.Request) error {
	list, err := groups.Current(r.Context(), ClusterOf(r), TopicOf(r))
	if err != nil {
		return err
	}
	return render(w, r, views.GroupsPage(list.Matching(r.FormValue("q"))))
}

// GroupsLive keeps a list of groups current.
func (a *App) GroupsLive(w http.ResponseWriter, r *http.Request) error {
	topic, text := TopicOf(r), r.FormValue("q")
	return a.broadcastView(w, r, func(ctx context.Context, s *health.Snapshot) templ.Component {
		return views.GroupsBody(groups.In(ctx, ClusterOf(r), s, topic).Matching(text))
	})
}

// GroupPage shows one group.
func (a *App) GroupPage(w http.ResponseWriter, r *http.Request) error {
	c := ClusterOf(r)
	g, err := groups.Get(r.Context(), c, Param(r, "group"))
	if err != nil {
		return err
	}
	return render(w, r, views.GroupPage(g, c.Health.Snapshot()))
}

// GroupLive keeps a group's page current.
func (a *App) GroupLive(w http.ResponseWriter, r *http.Request) error {
	c, name := ClusterOf(r), Param(r, "group")
	return a.broadcastView(w, r, func(ctx context.Context, s *health.Snapshot) templ.Component {
		g, exists := s.Group(name)
		if g, visible := g.Only(c.Visible(ctx)); exists && visible {
			return views.GroupBody(g, s)
		}
		return views.GroupGone()
	})
}

// DeleteGroupForm is DeleteGroup for the page.
func (a *App) DeleteGroupForm(w http.ResponseWriter, r *http.Request) error {
	if err := groups.Delete(r.Context(), ClusterOf(r), a.Audit, Param(r, "group"), r.FormValue("confirm")); err != nil {
		return err
	}
	return redirect(w, r, views.ClusterURL(r.Context(), "/groups"), "The group is deleted.")
}
