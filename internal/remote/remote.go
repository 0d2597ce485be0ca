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
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/secret"
)

// Console holds the flags that name a console.
type Console struct {
	Server string       `placeholder:"URL" help:"Go through this console, which checks rights and keeps the audit log, and not straight to Kafka."`
	Token  secret.Value `placeholder:"SECRET" help:"Bearer token for that console."`
}

// Validate is called by kong. Beside a server, which may come from a forgotten
// variable, these flags would be ignored, and another cluster written to.
func (c Console) Validate(parsed *kong.Context) error {
	for _, given := range parsed.Path {
		if c.Server != "" && given.Flag != nil && slices.Contains([]string{"brokers", "kafka-properties", "config", "read-only"}, given.Flag.Name) {
			return fmt.Errorf("--%s cannot be used with --server or TIDEMARK_SERVER", given.Flag.Name)
		}
	}
	return nil
}

// Page returns the address of a cluster's page, such as "/changes".
func (c Console) Page(cluster, path string) string { return c.address("/c/", cluster, path) }

func (c Console) address(prefix, cluster, route string) string {
	return strings.TrimRight(c.Server, "/") + prefix + url.PathEscape(cmp.Or(cluster, config.DefaultCluster)) + route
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
	request, err := http.NewRequestWithContext(ctx, method, c.address("/api/v1/clusters/", cluster, route)+"?"+query.Encode(), body)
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
