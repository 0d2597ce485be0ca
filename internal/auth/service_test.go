package auth_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

// replica is a running service; several may share one store.
type replica struct {
	*auth.Service
	t *testing.T
}

func start(t *testing.T, db *store.DB, config auth.Config) replica {
	t.Helper()
	service, err := auth.New(t.Context(), db, config, auth.Site{PublicURL: "https://console.test", ReadOnly: []string{"archive"}})
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() { service.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return replica{service, t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, kind problem.Kind, text string) {
	t.Helper()
	if err == nil || problem.Of(err).Kind != kind || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a problem of kind %d that says %q", err, kind, text)
	}
}

// identify sends one header.
func (r replica) identify(name, value string) (*auth.Principal, error) {
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	request.Header.Set(name, value)
	return r.Identify(request)
}

func (r replica) bearer(token string) (*auth.Principal, error) {
	return r.identify("Authorization", "Bearer "+token)
}

func (r replica) holder(cookie string) *auth.Principal {
	r.t.Helper()
	p, err := r.identify("Cookie", cookie)
	must(r.t, err)
	return p
}

// visit runs a step as p, and returns the cookie that it set.
func visit(p *auth.Principal, step func(http.ResponseWriter, *http.Request) error) (string, error) {
	w := httptest.NewRecorder()
	err := step(w, httptest.NewRequestWithContext(auth.With(context.Background(), p), http.MethodPost, "/", nil))
	cookie, _, _ := strings.Cut(w.Header().Get("Set-Cookie"), ";")
	return cookie, err
}

func (r replica) follow(link, password string) (string, error) {
	_, code, _ := strings.Cut(link, "code=")
	return visit(&auth.Principal{}, func(w http.ResponseWriter, req *http.Request) error { return r.UseLink(w, req, code, password) })
}

func (r replica) signIn(address, name, password string) (string, error) {
	return visit(&auth.Principal{Address: address}, func(w http.ResponseWriter, req *http.Request) error { return r.SignIn(w, req, name, password) })
}

// session signs a user in without the cost of a password.
func (r replica) session(name string) string {
	r.t.Helper()
	link, err := r.SignInLink(r.t.Context(), name)
	must(r.t, err)
	cookie, err := r.follow(link, "")
	must(r.t, err)
	return cookie
}

func watch(t *testing.T, p *auth.Principal) context.Context {
	ctx, stop := auth.Watch(t.Context(), p)
	t.Cleanup(stop)
	return ctx
}

func ends(t *testing.T, ctx context.Context, cause error) {
	t.Helper()
	select {
	case <-ctx.Done():
	case <-time.After(time.Minute):
	}
	if got := context.Cause(ctx); !errors.Is(got, cause) {
		t.Errorf("the watch ended with %v, want %v", got, cause)
	}
}
