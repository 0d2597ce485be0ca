package auth

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/secret"
	"github.com/tidemark-kafka/tidemark/internal/units"
)

// Config holds the settings of access. Its zero value allows only local users and tokens.
type Config struct {
	AdminToken      secret.Value   `placeholder:"SECRET" help:"Bearer token with the admin role, of 32 characters or more." yaml:"admin-token"`
	SessionLifetime units.Duration `default:"12h" help:"How long a sign-in lasts." yaml:"session-lifetime"`
	AuditRetention  units.Duration `placeholder:"DURATION" help:"How long audit entries are kept; for ever if unset." yaml:"audit-retention"`
	CORSOrigins     Origins        `name:"cors-origins" placeholder:"ORIGIN" help:"Sites whose pages may call the API with a token." yaml:"cors-origins"`
	Public          []Public       `kong:"-" yaml:"public"`
	JWT             *JWTConfig     `kong:"-" yaml:"jwt"`
	OIDC            *OIDCConfig    `kong:"-" yaml:"oidc"`
}

// Public lets anybody stream some topics.
type Public struct {
	Topics   []string `yaml:"topics"`
	Clusters []string `yaml:"clusters"`
	// Origins are sites, beyond those of CORSOrigins, whose pages may stream these topics.
	Origins Origins `yaml:"origins"`
}

func (p Public) grant() Grant { return Grant{Role: Streamer, Clusters: p.Clusters, Topics: p.Topics} }

// minSecret is the shortest admin token or JWT secret.
const minSecret = 32

// Validate refuses settings that cannot work or would open too much.
func (c *Config) Validate() error {
	if c.AdminToken != "" && len(c.AdminToken) < minSecret {
		return fmt.Errorf("admin-token (TIDEMARK_ADMIN_TOKEN) needs %d characters or more", minSecret)
	}
	errs := []error{within("cors-origins", c.CORSOrigins.validate())}
	for _, public := range c.Public {
		if len(public.Topics) == 0 {
			return errors.New("public: each entry needs topics")
		}
		errs = append(errs, within("public", errors.Join(public.grant().Validate(), public.Origins.validate())))
	}
	if c.JWT != nil {
		errs = append(errs, within("jwt", c.JWT.validate()))
	}
	if c.OIDC != nil {
		errs = append(errs, within("oidc", c.OIDC.validate()))
	}
	return errors.Join(errs...)
}

func within(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", key, err)
}

// Loopback, in a list of Origins, stands for every page served from the browser's own machine.
const Loopback = "loopback"

// Origins lists sites, each as "https://app.example.com", Loopback, or "*" for all.
type Origins []string

func (o Origins) validate() error {
	for _, origin := range o {
		if origin == "*" || origin == Loopback {
			continue
		}
		u, err := url.Parse(strings.TrimSuffix(origin, "/"))
		if err != nil || u.Scheme == "" || u.Host == "" || u.Path != "" || strings.ContainsAny(origin, "*?#@") {
			return fmt.Errorf("%q is not an origin: write a scheme and a host, such as https://app.example.com, or loopback, or *", origin)
		}
	}
	return nil
}

// Allow reports whether the value of an Origin header is on the list.
func (o Origins) Allow(origin string) bool {
	return slices.ContainsFunc(o, func(allowed string) bool {
		return allowed == "*" || allowed == Loopback && onLoopback(origin) || strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin)
	})
}

func onLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || ip.IsLoopback()
}

// checkKeySource refuses an address from which signing keys could be swapped on the way.
func checkKeySource(key, address string) error {
	if !strings.HasPrefix(address, "https://") && (!strings.HasPrefix(address, "http://") || !onLoopback(address)) {
		return fmt.Errorf("%s must be an https:// URL, or http:// on loopback", key)
	}
	return nil
}
