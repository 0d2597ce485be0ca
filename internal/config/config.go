// Package config holds the console's settings. Each is a flag, a TIDEMARK_
// variable and a key of the YAML file, which win in that order.
package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/secret"
	"github.com/tidemark-kafka/tidemark/internal/units"
)

// Config is all that the console runs on.
type Config struct {
	File   string `name:"config" placeholder:"FILE" help:"YAML file of settings." yaml:"-"`
	Server `yaml:",inline"`
	Auth   auth.Config `embed:"" yaml:",inline"`

	// Default is the cluster that flags and top-level keys describe.
	Default  Cluster   `embed:"" yaml:",inline"`
	Clusters []Cluster `kong:"-" yaml:"clusters"`

	// ExampleURL is set by the demo, whose pages link to its example front-end.
	ExampleURL string `kong:"-" yaml:"-"`
	// SampleFiles are set by the demo: files to try on a topic, by its name and theirs.
	SampleFiles map[string]map[string]string `kong:"-" yaml:"-"`
}

// Server holds the settings that belong to no cluster.
type Server struct {
	Listen          string         `default:"127.0.0.1:8080" help:"Address to serve on." yaml:"listen"`
	BasePath        string         `placeholder:"/PATH" help:"Path to serve under, behind a proxy." yaml:"base-path"`
	PublicURL       string         `name:"public-url" placeholder:"URL" help:"The console's address as browsers see it." yaml:"public-url"`
	TLSCert         string         `name:"tls-cert" placeholder:"FILE" help:"PEM certificate chain; turns on HTTPS and HTTP/2." yaml:"tls-cert"`
	TLSKey          string         `name:"tls-key" placeholder:"FILE" help:"PEM key of that certificate." yaml:"tls-key"`
	TrustedProxies  []Network      `placeholder:"CIDR" help:"Proxies whose X-Forwarded-For and X-Forwarded-Proto are believed." yaml:"trusted-proxies"`
	DataDir         string         `placeholder:"DIR" help:"Folder for the console's own data." yaml:"data-dir"`
	Database        secret.Value   `placeholder:"URL" help:"PostgreSQL URL, in place of SQLite in the data folder." yaml:"database"`
	CacheMemory     units.Size     `default:"1GiB" help:"Memory for all topic caches together." yaml:"cache-memory"`
	UndoRetention   units.Duration `default:"30d" help:"How long the diff and undo of a change are kept." yaml:"undo-retention"`
	MaxStreams      int            `default:"20000" help:"Open record streams that one replica takes." yaml:"max-streams"`
	ExitOnKafkaDown bool           `help:"Exit with an error when no broker of a cluster answers." yaml:"exit-on-kafka-down"`
	LogFormat       string         `default:"text" help:"Log as text or json." yaml:"log-format"`
}

// PublicOrigin is the scheme and host of PublicURL, or "" if that is not set.
func (s *Server) PublicOrigin() string { return strings.TrimSuffix(s.PublicURL, s.BasePath) }

// Network is an address or a CIDR range.
type Network struct{ netip.Prefix }

// UnmarshalText reads "10.0.0.0/8" or "10.0.0.7".
func (n *Network) UnmarshalText(text []byte) error {
	if addr, err := netip.ParseAddr(string(text)); err == nil {
		n.Prefix = netip.PrefixFrom(addr, addr.BitLen())
		return nil
	}
	return n.Prefix.UnmarshalText(text)
}

var basePath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)

// Check refuses settings that cannot work, and gives paths their one form:
// BasePath and PublicURL have no closing slash, and PublicURL ends in BasePath.
func (s *Server) Check() error {
	switch {
	case s.Listen == "":
		return errors.New("listen needs an address, such as 127.0.0.1:8080")
	case (s.TLSCert == "") != (s.TLSKey == ""):
		return errors.New("tls-cert and tls-key go together")
	case s.CacheMemory < 1<<20:
		return fmt.Errorf("cache-memory is %s, and must be 1 MiB at least: give its unit, as in 512MiB", s.CacheMemory)
	case s.MaxStreams < 1:
		return errors.New("max-streams must be 1 or more")
	case s.LogFormat != "text" && s.LogFormat != "json":
		return fmt.Errorf("log-format must be text or json, not %q", s.LogFormat)
	}
	if s.BasePath = strings.Trim(s.BasePath, "/"); s.BasePath != "" {
		s.BasePath = "/" + s.BasePath
	}
	if s.PublicURL != "" {
		public, err := url.Parse(s.PublicURL)
		if err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https" {
			return fmt.Errorf("public-url %q is not a URL such as https://kafka.example.com", s.PublicURL)
		}
		if path := strings.TrimRight(public.Path, "/"); s.BasePath == "" {
			s.BasePath = path
		} else if path != "" && path != s.BasePath {
			return fmt.Errorf("public-url ends in %s, but base-path is %s", path, s.BasePath)
		}
		s.PublicURL = public.Scheme + "://" + public.Host + s.BasePath
	}
	if !basePath.MatchString(s.BasePath) {
		return fmt.Errorf("base-path %q may hold only letters, digits and . _ ~ - between slashes", s.BasePath)
	}
	return nil
}
