package demo

import (
	"context"
	"embed"
	"html/template"
	"net/http"
	"time"
)

//go:embed example
var exampleFiles embed.FS

// example is a front-end's page, on an origin of its own, that follows the rates.
var example = sample{run: serveExample}

func serveExample(ctx context.Context, env *Env) error {
	page := template.Must(template.ParseFS(exampleFiles, "example/index.html"))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_ = page.Execute(w, env.URL) // it fails only if the browser has left
	})
	mux.Handle("GET /example/", http.FileServerFS(exampleFiles))
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(env.Example); ctx.Err() == nil {
		return err
	}
	return nil
}
