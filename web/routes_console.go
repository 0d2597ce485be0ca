package web

import (
	"net/http"

	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
)

func (r router) consoleRoutes(app *handlers.App) {
	r.get("/healthz", auth.Open, app.Alive)
	r.get("/readyz", auth.Open, app.Ready)
	// Some probes, such as wget --spider, ask with HEAD.
	r.mux.Method(http.MethodHead, "/healthz", r.route(auth.Open, app.Alive, nil))
	r.mux.Method(http.MethodHead, "/readyz", r.route(auth.Open, app.Ready, nil))
	r.get("/static/*", auth.Open, app.Static)
	r.get(api+"/openapi.yaml", auth.SignedIn, r.openAPI)
	r.get("/", auth.SignedIn, app.Home)
}
