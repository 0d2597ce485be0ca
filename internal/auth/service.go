package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/units"
)

// Site is what access needs to know of the console around it.
type Site struct {
	BasePath string
	// PublicURL is the console's address for people, base path included.
	// A command leaves it empty, and gets that of the console that started last.
	PublicURL string
	ReadOnly  []string // names of clusters
}

// Service keeps users, sessions and tokens, and tells who sent a request.
// Replicas that share a store share all of these.
type Service struct {
	db       *store.DB
	audit    *audit.Log
	config   Config
	site     Site
	cookies  *cookies
	watcher  *watcher
	jwks     keySet
	provider provider
	used     sync.Map // of the ids of tokens whose last use is still to be stored
}

// New returns the service. It reaches no identity provider until one is needed.
func New(ctx context.Context, db *store.DB, config Config, site Site) (*Service, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	config.SessionLifetime = cmp.Or(config.SessionLifetime, units.Duration(12*time.Hour))
	s := &Service{db: db, audit: audit.New(db), config: config, site: site, watcher: &watcher{wake: make(chan struct{}, 1)}}
	key := make([]byte, 64)
	_, _ = rand.Read(key) // never fails
	err := db.QueryRowContext(ctx, `
		UPDATE access_state SET cookie_key = COALESCE(cookie_key, $1), url = COALESCE(NULLIF($2, ''), url)
		RETURNING cookie_key, url`, key, site.PublicURL).Scan(&key, &s.site.PublicURL)
	if err != nil {
		return nil, err
	}
	s.cookies = newCookies(key, site.BasePath)
	return s, nil
}

// Unused reports whether no console has ever run on the store.
func (s *Service) Unused() bool { return s.site.PublicURL == "" }

// Identify returns the sender of a request, who may be anonymous. A token that
// is sent but not valid is an Unauthorized problem. The principal is never nil.
func (s *Service) Identify(r *http.Request) (*Principal, error) {
	p, err := s.authenticate(r)
	if err != nil {
		p = &Principal{}
	}
	p.Address, _, _ = net.SplitHostPort(r.RemoteAddr)
	p.readOnly, p.Grants = s.site.ReadOnly, slices.Clip(p.Grants)
	for _, public := range s.config.Public {
		p.Grants = append(p.Grants, public.grant())
	}
	return p, err
}

func (s *Service) authenticate(r *http.Request) (*Principal, error) {
	if token, ok := BearerToken(r); ok {
		return s.bearer(r.Context(), token)
	}
	token := r.URL.Query().Get("token")
	if token == "" {
		return s.session(r)
	}
	// Addresses end up in histories and proxy logs, so only the weakest tokens work there.
	p, err := s.bearer(r.Context(), token)
	if err == nil && p.Can(Read, Any, Any) {
		return nil, problem.New(problem.Forbidden, "token= takes only tokens with the stream role: send this one as Authorization: Bearer")
	}
	return p, err
}

// BearerToken returns the token in a request's Authorization header.
func BearerToken(r *http.Request) (string, bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(token), strings.EqualFold(scheme, "Bearer")
}

func (s *Service) bearer(ctx context.Context, token string) (*Principal, error) {
	admin := string(s.config.AdminToken)
	switch {
	case admin != "" && subtle.ConstantTimeCompare([]byte(digest(token)), []byte(digest(admin))) == 1:
		return &Principal{Kind: Bearer, Name: "TIDEMARK_ADMIN_TOKEN", Grants: []Grant{{Role: Admin}}}, nil
	case s.config.JWT != nil && strings.Count(token, ".") == 2:
		return s.verifyJWT(ctx, token)
	}
	return s.storedToken(ctx, token)
}

// AllowsOrigin reports whether pages of a site may read the answer to a request.
// For the record stream, pass its cluster and topics: public ones may allow more sites.
func (s *Service) AllowsOrigin(origin, cluster string, topics []string) bool {
	closed := func(topic string) bool {
		return !slices.ContainsFunc(s.config.Public, func(p Public) bool {
			return p.Origins.Allow(origin) && p.grant().allows(Stream, cluster, topic)
		})
	}
	return s.config.CORSOrigins.Allow(origin) || len(topics) > 0 && !slices.ContainsFunc(topics, closed)
}

// Run ends watches whose access has ended, and tidies the store, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { repeat(ctx, "check open streams", time.Second, s.watcher.wake, s.endWatches) })
	loops.Go(func() { repeat(ctx, "note the use of tokens", 5*time.Second, nil, s.storeUses) })
	loops.Go(func() { repeat(ctx, "remove expired sessions", time.Hour, nil, s.tidy) })
}

// repeat runs job now, at each interval and on each wake. It logs the first of a run of failures.
func repeat(ctx context.Context, what string, interval time.Duration, wake <-chan struct{}, job func(context.Context) error) {
	for failing := false; ; {
		bounded, cancel := context.WithTimeout(ctx, max(interval, 10*time.Second))
		err := job(bounded)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("cannot "+what, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(interval):
		}
	}
}

func (s *Service) tidy(ctx context.Context) error {
	now := time.Now()
	// An expired token stays on the list for a while, so that its holder's trouble can be explained.
	for table, grace := range map[string]time.Duration{"sessions": 0, "links": 0, "attempts": 0, "tokens": 7 * units.Day} {
		if _, err := s.db.ExecContext(ctx, "DELETE FROM "+table+" WHERE expires_at < $1", now.Add(-grace).UnixMilli()); err != nil {
			return err
		}
	}
	if keep := time.Duration(s.config.AuditRetention); keep > 0 {
		return s.audit.Prune(ctx, now.Add(-keep))
	}
	return nil
}

// newSecret returns 130 random bits as text, and the digest by which the store knows them.
// Guessing is hopeless at that length, so a fast hash is enough.
func newSecret(prefix string) (text, hash string) {
	text = prefix + rand.Text()
	return text, digest(text)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }

// storeDown marks a failure to look up a caller as one that may pass.
func storeDown(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		slog.Error("cannot look up the caller", "error", err)
	}
	return problem.New(problem.Unavailable, "the console cannot reach its database; try again shortly")
}
