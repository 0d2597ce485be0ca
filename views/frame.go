// Package views holds the console's pages as templ components.
package views

import (
	"context"
	"net/url"
	"slices"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/static"
)

// Frame is what every page knows about its request.
type Frame struct {
	Base     string // the base path
	Origin   string // scheme and host, as the browser knows them
	Path     string // of this request, below the base path
	Demo     bool
	Example  string // the address of the demo's example front-end
	Notice   string // from the action that led here
	Clusters clusters.Set
	Cluster  *clusters.Cluster // the one in the path, if any
	Visited  string            // the name of the cluster whose page the browser showed last
}

type frameKey struct{}

// WithFrame returns a context in which pages can be rendered.
func WithFrame(ctx context.Context, frame *Frame) context.Context {
	return context.WithValue(ctx, frameKey{}, frame)
}

// FrameOf returns the request's frame.
func FrameOf(ctx context.Context) *Frame { return ctx.Value(frameKey{}).(*Frame) }

// Cluster returns the cluster in the path. Elsewhere it is the one last visited,
// else the first that the caller may read, else nil.
func Cluster(ctx context.Context) *clusters.Cluster {
	if c := FrameOf(ctx).Cluster; c != nil {
		return c
	}
	if readable := readableClusters(ctx); len(readable) > 0 {
		visited := slices.IndexFunc(readable, func(c *clusters.Cluster) bool { return c.Name == FrameOf(ctx).Visited })
		return readable[max(visited, 0)]
	}
	return nil
}

func readableClusters(ctx context.Context) (readable clusters.Set) {
	for _, c := range FrameOf(ctx).Clusters {
		if auth.From(ctx).Can(auth.Read, c.Name, auth.Any) {
			readable = append(readable, c)
		}
	}
	return readable
}

// URL puts the base path before a path. Its query is given as name, value,
// name, value; a name with an empty value is left out.
func URL(ctx context.Context, path string, query ...string) string {
	values := url.Values{}
	for i := 0; i+1 < len(query); i += 2 {
		if query[i+1] != "" {
			values.Add(query[i], query[i+1])
		}
	}
	if len(values) > 0 {
		path += "?" + values.Encode()
	}
	return FrameOf(ctx).Base + path
}

// ClusterURL is URL for a page of the current cluster.
func ClusterURL(ctx context.Context, path string, query ...string) string {
	return URL(ctx, "/c/"+Cluster(ctx).Name+path, query...)
}

// TopicURL is URL for a page of a topic; the empty path is its state.
func TopicURL(ctx context.Context, topic, path string, query ...string) string {
	return ClusterURL(ctx, "/topics/"+url.PathEscape(topic)+path, query...)
}

// APIURL is URL for an API route of the current cluster.
func APIURL(ctx context.Context, path string, query ...string) string {
	return URL(ctx, "/api/v1/clusters/"+Cluster(ctx).Name+path, query...)
}

// StaticURL is the address of a file in the static folder.
func StaticURL(ctx context.Context, name string) string {
	return URL(ctx, "/static/"+static.Path(name))
}

// Can reports whether the caller may do this to a topic of the current cluster.
func Can(ctx context.Context, action auth.Action, topic string) bool {
	return check(ctx, action, topic) == nil
}

func check(ctx context.Context, action auth.Action, topic string) error {
	cluster := auth.Any
	if c := Cluster(ctx); c != nil {
		cluster = c.Name
	}
	return auth.From(ctx).Check(action, cluster, topic)
}
