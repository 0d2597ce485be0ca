package schema

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/secret"
)

// RegistryConfig says how to reach a cluster's schema registry.
type RegistryConfig struct {
	URL      string       `name:"schema-registry" placeholder:"URL" help:"A Confluent-compatible schema registry." yaml:"schema-registry"`
	Username string       `name:"schema-registry-username" placeholder:"NAME" help:"User name for the registry." yaml:"schema-registry-username"`
	Password secret.Value `name:"schema-registry-password" placeholder:"SECRET" help:"Password for the registry." yaml:"schema-registry-password"`
	Token    secret.Value `name:"schema-registry-token" placeholder:"SECRET" help:"Bearer token for the registry." yaml:"schema-registry-token"`
	CA       string       `name:"schema-registry-ca" placeholder:"FILE" help:"PEM certificates that the registry's must chain to." yaml:"schema-registry-ca"`
	Cert     string       `name:"schema-registry-cert" placeholder:"FILE" help:"PEM client certificate for the registry." yaml:"schema-registry-cert"`
	Key      string       `name:"schema-registry-key" placeholder:"FILE" help:"PEM key of that certificate." yaml:"schema-registry-key"`
}

const (
	requestTimeout = 3 * time.Second
	maxAnswer      = 16 << 20
	maxReferences  = 500
)

// ErrNotRegistered is the registry's answer for an unknown id or subject.
var ErrNotRegistered = errors.New("not in the schema registry")

// client speaks the registry's HTTP API.
type client struct {
	RegistryConfig
	base *url.URL
	http *http.Client
}

func newClient(config RegistryConfig) (*client, error) {
	base, err := url.Parse(config.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("schema-registry must be a URL such as https://registry.example.com")
	}
	security := &tls.Config{}
	if config.CA != "" {
		pem, err := os.ReadFile(config.CA)
		if err != nil {
			return nil, fmt.Errorf("schema-registry-ca: %w", err)
		}
		if security.RootCAs = x509.NewCertPool(); !security.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("schema-registry-ca: %s holds no PEM certificate", config.CA)
		}
	}
	if config.Cert != "" || config.Key != "" {
		pair, err := tls.LoadX509KeyPair(config.Cert, config.Key)
		if err != nil {
			return nil, fmt.Errorf("schema-registry-cert and schema-registry-key: %w", err)
		}
		security.Certificates = []tls.Certificate{pair}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = security
	return &client{config, base, &http.Client{Transport: transport, Timeout: requestTimeout}}, nil
}

// document is a schema as the registry sends it.
type document struct {
	ID         int32
	Schema     string
	SchemaType string
	References []reference
}

type reference struct {
	Name, Subject string
	Version       int
}

// get fails with a problem.Unavailable if the registry as a whole is of no use.
func (c *client) get(what string, path ...string) (doc document, err error) {
	request, err := http.NewRequest(http.MethodGet, c.base.JoinPath(path...).String(), nil)
	if err != nil {
		return doc, err
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+string(c.Token))
	} else if c.Username != "" {
		request.SetBasicAuth(c.Username, string(c.Password))
	}
	response, err := c.http.Do(request)
	if err != nil {
		return doc, unavailable(errors.Unwrap(err)) // without the URL, which may hold a password
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&doc); err != nil || doc.Schema == "" {
			return doc, unavailable(errors.New("its answer is not a schema"))
		}
		return doc, nil
	case http.StatusNotFound:
		return doc, fmt.Errorf("%s is %w", what, ErrNotRegistered)
	case http.StatusForbidden, http.StatusUnprocessableEntity:
		return doc, fmt.Errorf("the schema registry refuses %s: %s", what, response.Status)
	}
	return doc, unavailable(fmt.Errorf("it answers %s", response.Status))
}

func unavailable(cause error) error {
	return problem.New(problem.Unavailable, "the schema registry is unavailable: %w", cause)
}

func (c *client) version(subject, version string) (document, error) {
	return c.get("subject "+subject, "subjects", url.PathEscape(subject), "versions", version)
}

func (c *client) schema(id int32) (*Schema, error) {
	doc, err := c.get(fmt.Sprint("schema ", id), "schemas", "ids", strconv.Itoa(int(id)))
	if err != nil {
		return nil, err
	}
	var sources []Source
	var seen []reference
	var gather func([]reference) error
	gather = func(references []reference) error {
		for _, r := range references {
			if slices.Contains(seen, r) {
				continue
			}
			if seen = append(seen, r); len(seen) > maxReferences {
				return fmt.Errorf("it has more than %d references", maxReferences)
			}
			referred, err := c.version(r.Subject, strconv.Itoa(r.Version))
			if err == nil {
				err = gather(referred.References)
			}
			if err != nil {
				return err
			}
			sources = append(sources, Source{r.Name, referred.Schema})
		}
		return nil
	}
	if err := gather(doc.References); errors.Is(err, ErrNotRegistered) {
		return nil, fmt.Errorf("schema %d lacks a reference: %s", id, err) // not to be taken for an unknown id
	} else if err != nil {
		return nil, err
	}
	return Compile(id, doc.SchemaType, doc.Schema, sources)
}
