// Package e2e tests the built console as its users meet it: by command, API and browser.
package e2e

import (
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
