package kafkacore_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

const modulePath = "github.com/tidemark-kafka/tidemark"

var webSQLOrDemo = regexp.MustCompile(`go-chi|a-h/templ|gorilla|r3labs|oidc|^database/sql$|sqlite|pgx|goose|franz-go|cel\.dev|prometheus|kong`)

func TestAnotherModuleBuildsInOnlyTheLibrary(t *testing.T) {
	dir := t.TempDir()
	root, rootErr := filepath.Abs("..")
	requirements, modErr := os.ReadFile("../go.mod")
	sums, sumErr := os.ReadFile("../go.sum")
	// Our own requirements keep the build to the modules that are at hand.
	goMod := strings.Replace(string(requirements), modulePath, "example.com/service", 1) +
		fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", modulePath, root)
	if err := errors.Join(rootErr, modErr, sumErr, os.CopyFS(dir, os.DirFS("testdata/service")),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte(goMod), 0o600), os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o600)); err != nil {
		t.Fatal(err)
	}
	goTool := func(args ...string) string {
		var complaints strings.Builder
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), "GOWORK=off"), &complaints
		output, err := command.Output()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, &complaints)
		}
		return string(output)
	}

	for name := range strings.FieldsSeq(goTool("list", "-deps", ".")) {
		if own, ours := strings.CutPrefix(name, modulePath); ours && !strings.HasPrefix(own, "/kafkacore") || webSQLOrDemo.MatchString(name) {
			t.Errorf("the library brings in %s", name)
		}
	}
	b := kafka.Fake(t)
	b.CreateTopic(t, "rates", 1)
	b.Produce(t, "rates", kafka.Put("EUR/USD", "1.1232"))
	if got := goTool("run", ".", b.Addr()); got != "map[EUR/USD:1.1232]" {
		t.Errorf("the service printed %s", got)
	}
}
