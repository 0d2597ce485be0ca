package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// Path prefixes of the cluster that flags describe.
const (
	API   = "/api/v1/clusters/default"
	Pages = "/c/default"
)

// Client calls a console over HTTP.
type Client struct {
	URL   string // base path included
	Token string // sent as a bearer token, if there is one
	// HTTP replaces the default client, which follows no redirects and keeps no cookies.
	HTTP *http.Client
}

var plainClient = &http.Client{
	Timeout:       patience,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// As returns a client with another token; the empty one is anonymous.
func (c Client) As(token string) Client {
	c.Token = token
	return c
}

// Get sends a GET. Headers are given as name, value, name, value.
func (c Client) Get(t testing.TB, path string, headers ...string) Response {
	t.Helper()
	return c.Do(t, http.MethodGet, path, nil, headers...)
}

// Post sends a POST.
func (c Client) Post(t testing.TB, path string, body any, headers ...string) Response {
	t.Helper()
	return c.Do(t, http.MethodPost, path, body, headers...)
}

// Do sends a request and reads the whole answer.
func (c Client) Do(t testing.TB, method, path string, body any, headers ...string) Response {
	t.Helper()
	response := c.Open(t, method, path, body, headers...)
	content, err := io.ReadAll(response.Body)
	check(t, err)
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(content), t: t, request: method + " " + path}
}

// Open sends a request and leaves its answer unread, for streams. A body that is
// a string or a reader goes as it is, url.Values as a form, and any other as JSON.
func (c Client) Open(t testing.TB, method, path string, body any, headers ...string) *http.Response {
	t.Helper()
	var content io.Reader
	header := http.Header{}
	switch body := body.(type) {
	case nil:
	case string:
		content = strings.NewReader(body)
	case io.Reader:
		content = body
	case url.Values:
		content = strings.NewReader(body.Encode())
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	default:
		encoded, err := json.Marshal(body)
		check(t, err)
		content = bytes.NewReader(encoded)
		header.Set("Content-Type", "application/json")
	}
	if c.Token != "" {
		header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		header.Set(headers[i], headers[i+1])
	}
	request, err := http.NewRequestWithContext(t.Context(), method, c.URL+path, content)
	check(t, err)
	request.Header = header
	response, err := cmp.Or(c.HTTP, plainClient).Do(request)
	check(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   string

	t       testing.TB
	request string
}

// Expect fails the test unless the answer has this status and holds each text.
func (r Response) Expect(status int, texts ...string) Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s: status %d, want %d\n%.2000s", r.request, r.Status, status, r.Body)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body, text) {
			r.t.Fatalf("%s: the answer lacks %q\n%.6000s", r.request, text, r.Body)
		}
	}
	return r
}

// Lacks fails the test if the answer holds any of the texts.
func (r Response) Lacks(texts ...string) Response {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Body, text) {
			r.t.Fatalf("%s: the answer holds %q\n%.6000s", r.request, text, r.Body)
		}
	}
	return r
}

// JSON decodes the body into value. Numbers in an interface become json.Number.
func (r Response) JSON(value any) {
	r.t.Helper()
	decoder := json.NewDecoder(strings.NewReader(r.Body))
	decoder.UseNumber()
	if err := decoder.Decode(value); err != nil {
		r.t.Fatalf("%s: %v\n%.2000s", r.request, err, r.Body)
	}
}
