package web

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/config"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

func safeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// behindProxies sets r.RemoteAddr to the client's address and r.URL.Scheme to
// the scheme it used. Forwarded headers count only from a trusted proxy.
func behindProxies(cfg *config.Server) func(http.Handler) http.Handler {
	trusted := func(addr netip.Addr) bool {
		return slices.ContainsFunc(cfg.TrustedProxies, func(n config.Network) bool { return n.Contains(addr.Unmap()) })
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			secure := r.TLS != nil || strings.HasPrefix(cfg.PublicURL, "https:")
			if peer, err := netip.ParseAddrPort(r.RemoteAddr); err == nil && trusted(peer.Addr()) {
				secure = secure || r.Header.Get("X-Forwarded-Proto") == "https"
				// Each proxy appends its peer, so only the right end is vouched for.
				for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
					addr, err := netip.ParseAddr(strings.TrimSpace(hop))
					if err != nil {
						break
					}
					if r.RemoteAddr = netip.AddrPortFrom(addr, 0).String(); !trusted(addr) {
						break
					}
				}
			}
			if r.URL.Scheme = "http"; secure {
				r.URL.Scheme = "https"
			}
			next.ServeHTTP(w, r)
		})
	}
}

// under serves next below the base path. Probes answer at the root as well,
// and the root itself leads to the console.
func under(base string, next http.Handler) http.Handler {
	if base == "" {
		return next
	}
	mux := http.NewServeMux()
	mux.Handle(base+"/", http.StripPrefix(base, next))
	mux.Handle("/{$}", http.RedirectHandler(base+"/", http.StatusFound))
	mux.Handle("/healthz", next)
	mux.Handle("/readyz", next)
	return mux
}
