// Package remote calls a running console's API, for commands that go through one.
package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/secret"
)

// Console holds the flags that name a console.
type Console struct {
	Server string       `placeholder:"URL" help:"Go through this console, which checks rights and keeps the audit log, and not straight to Kafka."`
	Token  secret.Value `placeholder:"SECRET" help:"Bearer token for that console."`
}

// A redirect would turn a POST into a GET.
var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Call sends a request to a route of a cluster, such as "/topics", and decodes
// the answer into result. A refusal becomes an error in the console's words.
func (c Console) Call(ctx context.Context, method, cluster, route string, query url.Values, body io.Reader, result any) error {
	response, err := c.Open(ctx, method, cluster, route, query, body)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	return json.NewDecoder(response.Body).Decode(result)
}

// Open is Call for an answer that the caller reads and closes.
func (c Console) Open(ctx context.Context, method, cluster, route string, query url.Values, body io.Reader) (*http.Response, error) {
	if c.Token == "" {
		return nil, errors.New("--server needs --token, or TIDEMARK_TOKEN")
	}
	address := strings.TrimRight(c.Server, "/") + "/api/v1/clusters/" + url.PathEscape(cmp.Or(cluster, config.DefaultCluster)) + route
	request, err := http.NewRequestWithContext(ctx, method, address+"?"+query.Encode(), body)
	if err != nil || request.URL.Host == "" {
		return nil, fmt.Errorf("--server %q is not a URL such as https://kafka.example.com", c.Server)
	}
	request.Header.Set("Authorization", "Bearer "+string(c.Token))
	response, err := client.Do(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	var refusal struct{ Detail string }
	_ = json.NewDecoder(response.Body).Decode(&refusal) // a proxy's page has no detail
	return nil, errors.New(cmp.Or(refusal.Detail, c.Server+" answered "+response.Status))
}
