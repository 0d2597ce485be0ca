package auth

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/tidemark-kafka/tidemark/internal/problem"
)

const (
	keysFresh    = 5 * time.Minute  // a withdrawn key works for no longer, while the issuer answers
	keysUsable   = time.Hour        // keys outlast an outage of the issuer by this much
	keysCooldown = 10 * time.Second // made-up key ids cause no more fetches than this allows
)

var errNoKeys = problem.New(problem.Unavailable, "the keys that check JWTs cannot be fetched; try again shortly")

// issuerClient talks to identity providers.
var issuerClient = &http.Client{Timeout: 10 * time.Second}

// keySet caches an issuer's public keys.
type keySet struct {
	current  atomic.Pointer[fetchedKeys]
	fetching sync.Mutex
	tried    time.Time
	failed   bool
}

type fetchedKeys struct {
	keys []jose.JSONWebKey
	at   time.Time
}

// match returns the keys with an id, or all of them for a JWT that names none.
func (f *fetchedKeys) match(id string, maxAge time.Duration) (set jwt.VerificationKeySet) {
	if f == nil || time.Since(f.at) > maxAge {
		return set
	}
	for _, key := range f.keys {
		if id == "" || key.KeyID == id {
			set.Keys = append(set.Keys, key.Key)
		}
	}
	return set
}

func (k *keySet) find(ctx context.Context, url, id string) (any, error) {
	if set := k.current.Load().match(id, keysFresh); len(set.Keys) > 0 {
		return set, nil
	}
	k.fetching.Lock()
	defer k.fetching.Unlock()
	if time.Since(k.tried) > keysCooldown {
		keys, err := fetchKeys(context.WithoutCancel(ctx), url) // others are waiting for it too
		if k.tried, k.failed = time.Now(), err != nil; k.failed {
			slog.Warn("cannot fetch jwks-url", "error", err)
		} else {
			k.current.Store(&fetchedKeys{keys, k.tried})
		}
	}
	if set := k.current.Load().match(id, keysUsable); len(set.Keys) > 0 {
		return set, nil
	}
	if k.failed {
		return nil, errNoKeys
	}
	return nil, errors.New("the issuer lists no key with its kid")
}

func fetchKeys(ctx context.Context, url string) (keys []jose.JSONWebKey, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := issuerClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	var set struct{ Keys []json.RawMessage }
	err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&set)
	for _, raw := range set.Keys {
		// A set may also hold keys for encryption, or of types that we do not know.
		var key jose.JSONWebKey
		if json.Unmarshal(raw, &key) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, err
}
