package web

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/config"
)

func openAPIDocument(t *testing.T) (document map[string]any) {
	t.Helper()
	node, err := describeAPI("")
	if err == nil {
		err = node.Decode(&document)
	}
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func TestOpenAPIDescribesExactlyTheRoutes(t *testing.T) {
	described := map[string]bool{}
	for path, item := range openAPIDocument(t)["paths"].(map[string]any) {
		for method := range item.(map[string]any) {
			if method != "parameters" {
				described[strings.ToUpper(method)+" "+path] = true
			}
		}
	}
	forMachines := regexp.MustCompile(`^/(api/|healthz|readyz|metrics|produce)`)
	_ = chi.Walk(routes(&handlers.App{Config: &config.Config{}}), func(method, path string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if forMachines.MatchString(path) && method != http.MethodHead && !described[method+" "+path] {
			t.Errorf("%s %s is not described", method, path)
		}
		delete(described, method+" "+path)
		return nil
	})
	for route := range described {
		t.Errorf("%s is described, but does not exist", route)
	}
}

func TestOpenAPIIsWhole(t *testing.T) {
	document := openAPIDocument(t)
	resolve := func(value any) map[string]any {
		object, _ := value.(map[string]any)
		if ref, ok := object["$ref"].(string); ok {
			object = document
			for name := range strings.SplitSeq(strings.TrimPrefix(ref, "#/"), "/") {
				object, _ = object[name].(map[string]any)
			}
			if object == nil {
				t.Errorf("%s leads nowhere", ref)
			}
		}
		return object
	}
	var walk func(any)
	walk = func(value any) {
		list, _ := value.([]any)
		for _, child := range list {
			walk(child)
		}
		resolve(value)
		object, _ := value.(map[string]any)
		for name, child := range object {
			if child == nil { // as after a bare comma in a description between braces
				t.Errorf("%q has no value", name)
			}
			if name != "example" {
				walk(child)
			}
		}
	}
	walk(document)

	ids := map[any]bool{nil: true}
	for path, item := range document["paths"].(map[string]any) {
		shared, _ := resolve(item)["parameters"].([]any)
		for method, value := range resolve(item) {
			operation := resolve(value)
			if operation == nil {
				continue
			}
			if ids[operation["operationId"]] || operation["summary"] == nil || operation["responses"] == nil {
				t.Errorf("%s %s needs an operationId of its own, a summary and responses", method, path)
			}
			ids[operation["operationId"]] = true
			own, _ := operation["parameters"].([]any)
			for _, name := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(path, -1) {
				if !slices.ContainsFunc(slices.Concat(shared, own), func(p any) bool { return resolve(p)["name"] == name[1] }) {
					t.Errorf("%s %s does not describe %s", method, path, name[0])
				}
			}
		}
	}
}
