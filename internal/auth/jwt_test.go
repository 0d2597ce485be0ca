package auth_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
)

const jwtSecret = "a shared secret of 32 characters or more"

// sign makes a good JWT but for the changes; the value absent removes a claim.
func sign(t *testing.T, method jwt.SigningMethod, key any, kid string, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": "shop", "aud": "tidemark", "sub": "acme", "exp": time.Now().Add(time.Hour).Unix(),
		"topics": []string{"*"}, "keyPrefix": "acme/"}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, v any) bool { return v == absent })
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = kid
	text, err := token.SignedString(key)
	must(t, err)
	return text
}

const absent = "(absent)"

func TestJWTWithSharedSecret(t *testing.T) {
	r := start(t, storetest.SQLite(t), auth.Config{JWT: &auth.JWTConfig{Issuer: "shop", Audience: "tidemark", Secret: jwtSecret, Topics: []string{"orders*"}}})
	with := func(changes jwt.MapClaims) (*auth.Principal, error) {
		return r.bearer(sign(t, jwt.SigningMethodHS256, []byte(jwtSecret), "", changes))
	}
	p, err := with(jwt.MapClaims{"role": "admin", "clusters": []string{"prod"}, "nbf": time.Now().Add(5 * time.Second).Unix()})
	must(t, err)
	if p.KeyPrefix != "acme/" || p.Actor() != "jwt:acme" || p.Expires.IsZero() || !p.Can(auth.Stream, "prod", "orders") {
		t.Errorf("got %+v", p)
	}
	if p.Can(auth.Read, "prod", "orders") || p.Can(auth.Stream, "prod", "salaries") || p.Can(auth.Stream, "test", "orders") {
		t.Error("a JWT reached past the stream role, its clusters, or the topics that its issuer may hand out")
	}
	for _, c := range []struct {
		claim string
		value any
		want  string
	}{
		{"iss", "other", "issuer"}, {"iss", absent, "iss"}, {"aud", "other", "audience"}, {"aud", absent, "aud"},
		{"exp", absent, "exp"}, {"exp", time.Now().Unix() - 1, "expired"}, {"nbf", time.Now().Add(time.Hour).Unix(), "not valid yet"},
		{"topics", absent, "topics claim"}, {"topics", []string{}, "topics claim"}, {"topics", []string{"[a-z]*"}, "not a name"},
		{"clusters", []string{}, "empty list"},
		{"keyPrefix", "", "keyPrefix"}, {"keyPrefix", nil, "keyPrefix"}, {"keyPrefix", 7, "keyPrefix"}, {"key_prefix", "a", "spelt"},
	} {
		_, err := with(jwt.MapClaims{c.claim: c.value})
		refused(t, err, problem.Unauthorized, c.want)
	}
	_, err = r.bearer(sign(t, jwt.SigningMethodHS256, []byte(jwtSecret+"!"), "", nil))
	refused(t, err, problem.Unauthorized, "signature")
	_, err = r.bearer(sign(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil))
	refused(t, err, problem.Unauthorized, "signing method")
}

func TestJWTWithRotatingKeys(t *testing.T) {
	keys := map[string]*ecdsa.PrivateKey{}
	for _, id := range []string{"old", "new"} {
		keys[id], _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	var published atomic.Value
	var fetches atomic.Int32
	published.Store("old")
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		id := published.Load().(string)
		_ = json.NewEncoder(w).Encode(map[string][]any{"keys": {map[string]string{"kty": "future"}, jose.JSONWebKey{Key: keys[id].Public(), KeyID: id}}})
	}))
	defer issuer.Close()
	r := start(t, storetest.SQLite(t), auth.Config{JWT: &auth.JWTConfig{Issuer: "shop", Audience: "tidemark", JWKSURL: issuer.URL}})
	try := func(key, kid string) error {
		_, err := r.bearer(sign(t, jwt.SigningMethodES256, keys[key], kid, nil))
		return err
	}

	must(t, try("old", "old"))
	must(t, try("old", ""))
	refused(t, try("new", "old"), problem.Unauthorized, "signature")
	_, err := r.bearer(sign(t, jwt.SigningMethodHS256, []byte{0}, "old", nil))
	refused(t, err, problem.Unauthorized, "signing method")
	for range 20 {
		refused(t, try("new", "new"), problem.Unauthorized, "no key")
	}
	if fetches.Load() > 3 {
		t.Errorf("unknown key ids caused %d fetches", fetches.Load())
	}

	published.Store("new")
	r.AgeKeys(6 * time.Minute)
	refused(t, try("old", "old"), problem.Unauthorized, "no key")
	must(t, try("new", "new"))

	issuer.Close()
	r.AgeKeys(6 * time.Minute)
	must(t, try("new", "new"))
	r.AgeKeys(time.Hour)
	refused(t, try("new", "new"), problem.Unavailable, "cannot be fetched")
}
