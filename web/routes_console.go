package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
)

func (r router) consoleRoutes(app *handlers.App) {
	r.get("/healthz", auth.Open, app.Alive)
	r.get("/readyz", auth.Open, app.Ready)
	r.get("/static/*", auth.Open, app.Static)
	r.get(api+"/openapi.yaml", auth.SignedIn, r.openAPI)
	r.get("/", auth.SignedIn, app.Home)
}
