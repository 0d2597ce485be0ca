package web

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/tidemark-kafka/tidemark/internal/config"
)

func TestForwardedHeadersCountOnlyFromTrustedProxies(t *testing.T) {
	cfg := &config.Server{TrustedProxies: []config.Network{{Prefix: netip.MustParsePrefix("10.0.0.0/8")}}}
	for _, c := range []struct{ peer, forwardedFor, want string }{
		{"192.0.2.1:5", "198.51.100.7", "http 192.0.2.1:5"},
		{"10.0.0.1:5", "198.51.100.7", "https 198.51.100.7:0"},
		{"[::ffff:10.0.0.1]:5", "198.51.100.7", "https 198.51.100.7:0"},
		{"10.0.0.1:5", "203.0.113.9, 198.51.100.7, 10.0.0.2", "https 198.51.100.7:0"},
		{"10.0.0.1:5", "unknown", "https 10.0.0.1:5"},
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.RemoteAddr = c.peer
		r.Header.Set("X-Forwarded-For", c.forwardedFor)
		r.Header.Set("X-Forwarded-Proto", "https")
		var got string
		behindProxies(cfg)(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			got = r.URL.Scheme + " " + r.RemoteAddr
		})).ServeHTTP(nil, r)
		if got != c.want {
			t.Errorf("%s for %s: got %s, want %s", c.peer, c.forwardedFor, got, c.want)
		}
	}
}
