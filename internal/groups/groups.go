// Package groups shows consumer groups to those who may see their topics, and
// resets and deletes them.
package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Visible says which of the cluster's topics the caller may see.
func Visible(ctx context.Context, c *clusters.Cluster) health.Visible {
	caller := auth.From(ctx)
	if caller.Can(auth.Read, c.Name, auth.All) {
		return nil
	}
	return func(topic string) bool { return caller.Can(auth.Read, c.Name, topic) }
}

// List returns the groups that the caller may see, by name, and the snapshot
// they come from. With a topic, it returns that topic's groups and their lag in it.
func List(ctx context.Context, c *clusters.Cluster, topic string) ([]health.Group, *health.Snapshot, error) {
	visible := Visible(ctx, c)
	if topic != "" {
		if err := auth.From(ctx).Check(auth.Read, c.Name, topic); err != nil {
			return nil, nil, err
		}
		visible = func(name string) bool { return name == topic }
	}
	snapshot := c.Health.Fresh(ctx)
	return snapshot.VisibleGroups(visible), snapshot, nil
}

// Get describes a group, as far as the caller may see it.
func Get(ctx context.Context, c *clusters.Cluster, name string) (health.Group, error) {
	_, seen, err := describe(ctx, c, name)
	return seen, err
}

// describe gives one answer for a group that is missing and for one that is hidden.
func describe(ctx context.Context, c *clusters.Cluster, name string) (whole, seen health.Group, err error) {
	whole, err = c.Health.Group(ctx, name)
	seen, visible := whole.Only(Visible(ctx, c))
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

// MayDelete checks the caller's right to each of the group's topics, without naming one that they cannot see.
func MayDelete(ctx context.Context, c *clusters.Cluster, g health.Group) error {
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
	if err = MayDelete(ctx, c, g); err == nil {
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
