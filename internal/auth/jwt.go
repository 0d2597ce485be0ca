package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/secret"
)

// JWTConfig says whose JWTs may open streams.
type JWTConfig struct {
	Issuer   string       `yaml:"issuer"`
	Audience string       `yaml:"audience"`
	Secret   secret.Value `yaml:"secret"`
	JWKSURL  string       `yaml:"jwks-url"`
	// Topics and Clusters bound what the issuer may hand out.
	Topics   []string `yaml:"topics"`
	Clusters []string `yaml:"clusters"`
}

func (c *JWTConfig) ceiling() Grant {
	return Grant{Role: Streamer, Clusters: c.Clusters, Topics: c.Topics}
}

func (c *JWTConfig) validate() error {
	switch {
	case c.Issuer == "" || c.Audience == "":
		return errors.New("issuer and audience are both needed")
	case (c.Secret == "") == (c.JWKSURL == ""):
		return errors.New("give either secret or jwks-url")
	case c.Secret != "" && len(c.Secret) < minSecret:
		return fmt.Errorf("secret needs %d characters or more", minSecret)
	case c.JWKSURL != "":
		return errors.Join(checkKeySource("jwks-url", c.JWKSURL), c.ceiling().Validate())
	}
	return c.ceiling().Validate()
}

type streamClaims struct {
	jwt.RegisteredClaims
	Topics   []string `json:"topics"`
	Clusters []string `json:"clusters"`
	// A prefix that a backend meant to set, but left empty or misspelt, must not open every key.
	KeyPrefix json.RawMessage `json:"keyPrefix"`
	Misspelt  json.RawMessage `json:"key_prefix"`
}

var (
	secretMethods = []string{"HS256", "HS384", "HS512"}
	keyMethods    = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
)

// clockSkew is how far ahead of ours the issuer's clock may run.
const clockSkew = 30 * time.Second

func (s *Service) verifyJWT(ctx context.Context, text string) (*Principal, error) {
	config := s.config.JWT
	methods, key := secretMethods, func(*jwt.Token) (any, error) { return []byte(config.Secret), nil }
	if config.JWKSURL != "" {
		methods, key = keyMethods, func(t *jwt.Token) (any, error) {
			id, _ := t.Header["kid"].(string)
			return s.jwks.find(ctx, config.JWKSURL, id)
		}
	}
	var claims streamClaims
	_, err := jwt.ParseWithClaims(text, &claims, key, jwt.WithValidMethods(methods), jwt.WithIssuer(config.Issuer),
		jwt.WithAudience(config.Audience), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew))
	if errors.Is(err, errNoKeys) {
		return nil, errNoKeys
	}
	var p *Principal
	if err == nil {
		p, err = claims.principal(config.ceiling())
	}
	if err != nil {
		return nil, problem.New(problem.Unauthorized, "the JWT is refused: %v", err)
	}
	return p, nil
}

func (c *streamClaims) principal(ceiling Grant) (*Principal, error) {
	grant := Grant{Role: Streamer, Clusters: c.Clusters, Topics: c.Topics, ceiling: &ceiling}
	p := &Principal{Kind: JWT, Name: cmp.Or(c.Subject, c.Issuer), Grants: []Grant{grant}, Expires: c.ExpiresAt.Time}
	switch {
	case !time.Now().Before(p.Expires): // the leeway is not for expiry
		return nil, jwt.ErrTokenExpired
	case len(c.Topics) == 0:
		return nil, errors.New("it needs a topics claim that lists what it may stream")
	case c.Misspelt != nil:
		return nil, errors.New("its key_prefix claim must be spelt keyPrefix")
	case c.KeyPrefix != nil && (json.Unmarshal(c.KeyPrefix, &p.KeyPrefix) != nil || p.KeyPrefix == ""):
		return nil, errors.New("its keyPrefix claim must be text that is not empty; leave it out to allow every key")
	}
	return p, grant.Validate()
}
