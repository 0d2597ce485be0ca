package schema_test

import (
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/schema"
	"github.com/tidemark-kafka/tidemark/internal/schema/fixed"
)

type standIn struct {
	*schema.Registry
	requests atomic.Int64
	down     atomic.Bool
}

// startStandIn serves two schemas over TLS, to those who know the password.
func startStandIn(t *testing.T, password string) *standIn {
	s := &standIn{}
	schemas := fixed.Registry(fixed.Version{ID: 1, Subject: "a-value", Schema: `"long"`}, fixed.Version{ID: 2, Subject: "b/c", Schema: `"string"`})
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
		} else if s.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			schemas.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600)
	if err == nil {
		s.Registry, err = schema.NewRegistry(schema.RegistryConfig{URL: server.URL + "/", Username: "console", Password: "sesame", CA: ca})
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAnOutageCostsOneRequestAndEndsByItself(t *testing.T) {
	t.Parallel()
	registry := startStandIn(t, "sesame")
	if _, err := registry.Latest("a-value"); err != nil {
		t.Fatal(err)
	}
	registry.down.Store(true)
	for range 1000 {
		if _, err := registry.ByID("b", 2); err == nil || !strings.Contains(err.Error(), "unavailable: it answers 502") {
			t.Fatal(err)
		}
		if _, err := registry.Latest("a-value"); err != nil {
			t.Fatalf("a known schema was lost: %v", err)
		}
	}
	if n := registry.requests.Load(); n > 10 {
		t.Errorf("%d requests", n)
	}
	registry.down.Store(false)
	kafka.Eventually(t, "the registry to be asked again", func() bool {
		_, err := registry.Latest("b/c")
		return err == nil
	})
}

func TestUnknownIDsSpareTheRegistryAndOtherTopics(t *testing.T) {
	registry := startStandIn(t, "sesame")
	if _, err := registry.ByID("noise", 3); !errors.Is(err, schema.ErrNotRegistered) {
		t.Fatal(err)
	}
	for id := range int32(10_000) {
		if _, err := registry.ByID("noise", 3+id); err == nil {
			t.Fatalf("found %d", id)
		}
	}
	if _, err := registry.ByID("a", 1); err != nil || registry.requests.Load() > 100 {
		t.Errorf("%d requests, %v", registry.requests.Load(), err)
	}
}

func TestAWrongPasswordIsNamedButNotShown(t *testing.T) {
	_, err := startStandIn(t, "other").ByID("a", 1)
	if err == nil || !strings.Contains(err.Error(), "401") || strings.Contains(err.Error(), "sesame") {
		t.Fatal(err)
	}
}
