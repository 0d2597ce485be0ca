// Package auth knows who is calling and what they may do.
package auth

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/problem"
)

// In place of a cluster's or a topic's name, Any asks whether there is at least
// one on which the action is allowed, and All whether it is allowed on each.
// After a check with Any, check each name that the request turns out to touch.
const (
	Any = ""
	All = "*"
)

// Kind is the way a caller proved who they are.
type Kind string

// The kinds of caller.
const (
	Anonymous Kind = ""
	Person    Kind = "user"
	Bearer    Kind = "token"
	JWT       Kind = "jwt"
	System    Kind = "system" // the console itself, or a command run beside its store
)

// Principal is a caller and their rights at the time of one request.
type Principal struct {
	Kind   Kind
	Name   string
	Grants []Grant
	// KeyPrefix limits the caller to keys that start with it. Only callers
	// who can do nothing but stream have one, so only the stream applies it.
	KeyPrefix string
	// Expires is when the credential ends; zero if it does not.
	Expires time.Time
	// Address is where the request came from.
	Address string

	readOnly   []string   // clusters that nobody may change
	credential credential // its row in the store, if it has one
	watcher    *watcher
}

// Actor names the caller in the audit log and on changes: "ops", "token:ci", "jwt:acme".
// User names hold no colon, so nobody can pass for another.
func (p *Principal) Actor() string {
	switch p.Kind {
	case Anonymous:
		return "anonymous"
	case Person:
		return p.Name
	}
	return string(p.Kind) + ":" + p.Name
}

// Can reports whether Check would pass.
func (p *Principal) Can(action Action, cluster, topic string) bool {
	return p.granted(action, cluster, topic) && p.locked(action, cluster, topic) == nil
}

// Check is the one access check. Its error is an Unauthorized or a Forbidden
// problem whose text also suits a disabled button.
func (p *Principal) Check(action Action, cluster, topic string) error {
	switch {
	case p.granted(action, cluster, topic):
		return p.locked(action, cluster, topic)
	case p.Kind == Anonymous:
		return problem.New(problem.Unauthorized, "sign in, or send a token as Authorization: Bearer")
	case action == Administer:
		return problem.New(problem.Forbidden, "this needs the admin role on all clusters and topics, which %s does not have", p.Actor())
	}
	return problem.New(problem.Forbidden, "%s has no role that may %s %s", p.Actor(), verbs[action], describe(cluster, topic))
}

// KeyPrefixOn returns the prefix that binds the caller in a topic. A public
// topic that their token does not name is as open to them as to anybody.
func (p *Principal) KeyPrefixOn(cluster, topic string) string {
	if p.KeyPrefix == "" || !p.Grants[0].allows(Stream, cluster, topic) { // a token's one grant comes before the public ones
		return ""
	}
	return p.KeyPrefix
}

// MaySee reports whether the caller may read an audit entry.
func (p *Principal) MaySee(e audit.Entry) bool {
	if e.Cluster == "" {
		return p.Can(Administer, All, All)
	}
	return p.Can(Read, e.Cluster, cmp.Or(e.Topic, All))
}

func (p *Principal) granted(action Action, cluster, topic string) bool {
	switch action {
	case Open:
		return true
	case SignedIn:
		return p.Kind != Anonymous
	case Administer: // whoever makes users and tokens can reach everything through them
		cluster, topic = All, All
	}
	return slices.ContainsFunc(p.Grants, func(g Grant) bool { return g.allows(action, cluster, topic) })
}

// locked holds the refusals that no role overrides.
func (p *Principal) locked(action Action, cluster, topic string) error {
	switch {
	case action != Write && action != Manage:
		return nil
	case slices.Contains(p.readOnly, cluster):
		return problem.New(problem.Forbidden, "cluster %s is read-only", cluster)
	case InternalTopic(topic):
		return problem.New(problem.Forbidden, "%s is an internal topic, which is never changed from here", topic)
	}
	return nil
}

// InternalTopic reports whether Kafka or its schema registry keeps its own state in the topic.
func InternalTopic(name string) bool {
	return strings.HasPrefix(name, "__") || strings.HasPrefix(name, "_confluent") || name == "_schemas"
}

func describe(cluster, topic string) string {
	what := "topic " + topic
	switch topic {
	case Any:
		what = "any topic"
	case All:
		what = "every topic"
	}
	if cluster == Any || cluster == All {
		return what
	}
	return what + " in cluster " + cluster
}

type principalKey struct{}

// With returns a context that carries the caller.
func With(ctx context.Context, p *Principal) context.Context {
	return context.WithValue(audit.WithActor(ctx, p.Actor(), p.Address), principalKey{}, p)
}

// From returns the caller, never nil: without one it is an anonymous caller with no rights.
func From(ctx context.Context) *Principal {
	if p, ok := ctx.Value(principalKey{}).(*Principal); ok {
		return p
	}
	return &Principal{}
}

// AsSystem returns a context for work that no request asked for, with every right.
func AsSystem(ctx context.Context, name string) context.Context {
	return With(ctx, &Principal{Kind: System, Name: name, Grants: []Grant{{Role: Admin}}})
}
