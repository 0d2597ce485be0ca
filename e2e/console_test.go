package e2e

import (
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

func TestErrorPage(t *testing.T) {
	console := harness.Serve(t, kafka.Fake(t))
	console.Get(t, "/api/v1/nothing").Expect(404, `"detail":"there is nothing at /api/v1/nothing"`)
	b := console.Browser(t)
	b.Open("/nothing")
	b.See("h1", "Not Found")
	b.Audit("not-found")
}
