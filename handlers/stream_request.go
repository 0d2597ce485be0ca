package handlers

import (
	"cmp"
	"math"
	"net/http"
	"slices"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/feeds"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// StreamQuery reads what a stream request asks for, narrowed to what the caller may see.
func StreamQuery(r *http.Request) (q feeds.Query, err error) {
	caller := auth.From(r.Context())
	q = feeds.Query{Cluster: ClusterOf(r), Text: r.FormValue("q"), Filter: r.FormValue("filter")}
	q.LastID = cmp.Or(r.Header.Get("Last-Event-ID"), r.FormValue("lastEventId"))

	names := slices.Compact(slices.Sorted(slices.Values(r.Form["topic"])))
	if len(names) == 0 || len(names) > feeds.MaxTopics || names[0] == "" {
		return q, problem.New(problem.Invalid, "name 1 to %d topics, each as topic=NAME", feeds.MaxTopics)
	}
	scope := caller.KeyPrefixOn(q.Cluster.Name, names[0])
	for _, name := range names {
		if err := caller.Check(auth.Stream, q.Cluster.Name, name); err != nil {
			return q, err
		}
		q.Topics = append(q.Topics, feeds.Topic{Name: name, View: viewOf(r, name)})
	}
	if slices.ContainsFunc(names, func(name string) bool { return caller.KeyPrefixOn(q.Cluster.Name, name) != scope }) {
		return q, problem.New(problem.Invalid, "the token's key prefix would also narrow the public topics of this stream: give those a stream of their own")
	}
	if q.Keys, err = streamKeys(r, scope); err != nil {
		return q, err
	}
	maxValue, err := intValue(r, "maxValue", 0, 1, math.MaxInt32)
	if q.MaxValue = int(maxValue); err != nil {
		return q, err
	}

	switch from := r.FormValue("from"); from {
	case "", "snapshot":
	case "latest":
		q.From = &kafkacore.LogEnd
	case "earliest":
		q.From = &kafkacore.LogStart
	default:
		since, err := timeValue(r, "from")
		if err != nil {
			return q, problem.New(problem.Invalid, "%w; or snapshot, latest or earliest", err)
		}
		q.From = new(kafkacore.FirstSince(since))
	}
	return q, nil
}

func streamKeys(r *http.Request, scope string) (keys kafkacore.KeyRange, err error) {
	if keys.From, err = keyBound(r, "keyFrom"); err != nil {
		return keys, err
	}
	last, err := keyBound(r, "keyTo")
	if last != nil {
		keys.To = kafkacore.KeyAfter(last)
	}
	return keys.Intersect(kafkacore.KeyPrefix([]byte(r.FormValue("prefix")))).Intersect(kafkacore.KeyPrefix([]byte(scope))), err
}

// keyBound reads a key that is given as text under name, or as bytes under nameBase64. It is nil if there is none.
func keyBound(r *http.Request, name string) ([]byte, error) {
	if r.Form.Has(name + "Base64") {
		return decodeKey(r.FormValue(name + "Base64"))
	}
	if text := r.FormValue(name); text != "" {
		return []byte(text), nil
	}
	return nil, nil
}
