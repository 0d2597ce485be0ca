package web

import (
	"net/http"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/config"
)

// TestEveryRouteHasARule catches a handler that was put on the mux directly.
// Whether each rule is the right one is tested in e2e, on the running console.
func TestEveryRouteHasARule(t *testing.T) {
	walked := 0
	err := chi.Walk(routes(&handlers.App{Config: &config.Config{}}), func(method, path string, h http.Handler, _ ...func(http.Handler) http.Handler) error {
		if guarded, ok := h.(route); !ok || guarded.action == 0 {
			t.Errorf("%s %s has no access rule", method, path)
		}
		walked++
		return nil
	})
	if err != nil || walked == 0 {
		t.Errorf("walked %d routes: %v", walked, err)
	}
}
