// Package groups shows consumer groups to those who may see their topics, and
// resets and deletes them.
package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// List is the groups that a caller may see, by name.
type List struct {
	Groups []health.Group `json:"groups"`
	// Incomplete says why groups may be missing.
	Incomplete string `json:"incomplete,omitempty"`

	Snapshot *health.Snapshot `json:"-"`
	Topic    string           `json:"-"`
	Text     string           `json:"-"`
}

// Current lists the groups. With a topic, it lists that topic's groups and their lag in it.
func Current(ctx context.Context, c *clusters.Cluster, topic string) (List, error) {
	if err := auth.From(ctx).Check(auth.Read, c.Name, topic); err != nil {
		return List{}, err
	}
	snapshot, err := c.Health.Fresh(ctx)
	if err != nil {
		return List{}, err
	}
	if _, known := snapshot.Topic(topic); topic != "" && !known && snapshot.Reachable() {
		_, err = c.Kafka.Topic(ctx, topic)
	}
	return In(ctx, c, snapshot, topic), err
}

// In is Current for a given snapshot.
func In(ctx context.Context, c *clusters.Cluster, s *health.Snapshot, topic string) List {
	visible := c.Visible(ctx)
	if all := visible; topic != "" {
		visible = func(name string) bool { return name == topic && all.Has(name) }
	}
	return List{Groups: s.VisibleGroups(visible), Incomplete: s.Lacks(health.GroupsGap), Snapshot: s, Topic: topic}
}

// Matching keeps the groups with the text in their name or in a topic's, in any case.
func (l List) Matching(text string) List {
	l.Text, text = text, strings.ToLower(strings.TrimSpace(text))
	holds := func(name string) bool { return strings.Contains(strings.ToLower(name), text) }
	l.Groups = slices.DeleteFunc(l.Groups, func(g health.Group) bool {
		return !holds(g.Name) && !slices.ContainsFunc(g.Topics, func(t health.GroupTopic) bool { return holds(t.Name) })
	})
	return l
}

// Get describes a group, as far as the caller may see it.
func Get(ctx context.Context, c *clusters.Cluster, name string) (health.Group, error) {
	_, seen, err := describe(ctx, c, name)
	return seen, err
}

// describe gives one answer for a group that is missing and for one that is hidden.
func describe(ctx context.Context, c *clusters.Cluster, name string) (whole, seen health.Group, err error) {
	whole, err = c.Health.Group(ctx, name)
	seen, visible := whole.Only(c.Visible(ctx))
	if errors.Is(err, kafkacore.ErrNotFound) || err == nil && !visible {
		err = problem.New(problem.NotFound, "there is no consumer group named %q", name)
	}
	return whole, seen, err
}

// Idle says why a group cannot be reset or deleted now, or returns nil.
func Idle(g health.Group) error {
	switch {
	case g.State == health.StateUnknown:
		return problem.New(problem.Unavailable, "Kafka does not say whether group %q has members", g.Name)
	case g.State != "Empty":
		return problem.New(problem.Conflict, "group %q has members; stop its consumers first", g.Name)
	}
	return nil
}

// mayDelete checks the caller's right to each of the group's topics, without naming one that they cannot see.
func mayDelete(ctx context.Context, c *clusters.Cluster, g health.Group) error {
	caller := auth.From(ctx)
	if len(g.Topics) == 0 || slices.ContainsFunc(g.Topics, func(t health.GroupTopic) bool { return !caller.Can(auth.Read, c.Name, t.Name) }) {
		return caller.Check(auth.Manage, c.Name, auth.All)
	}
	for _, t := range g.Topics {
		if err := caller.Check(auth.Manage, c.Name, t.Name); err != nil {
			return err
		}
	}
	return nil
}

// Delete removes an idle group and its offsets. confirm must be its name.
func Delete(ctx context.Context, c *clusters.Cluster, log *audit.Log, name, confirm string) error {
	g, _, err := describe(ctx, c, name)
	if err != nil {
		return err
	}
	if err = mayDelete(ctx, c, g); err == nil {
		if err := Idle(g); err != nil {
			return err
		}
		if confirm != name {
			return problem.New(problem.Conflict, "deleting a group loses its offsets; confirm with its name, %q", name)
		}
		err = c.Kafka.DeleteGroup(ctx, name)
		defer c.Health.Refresh(ctx)
	}
	if len(g.Topics) == 0 {
		g.Topics = []health.GroupTopic{{}}
	}
	for _, t := range g.Topics {
		detail := fmt.Sprintf("group %q", name)
		for _, p := range t.Partitions {
			if p.Committed.Known() {
				detail += fmt.Sprintf(", partition %d at %d", p.Partition, p.Committed)
			}
		}
		log.Record(ctx, audit.Entry{Action: "group.delete", Cluster: c.Name, Topic: t.Name, Detail: detail, Err: err})
	}
	return err
}
