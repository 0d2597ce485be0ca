package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// oauth takes the properties and the JAAS options that say where tokens come
// from: a file, or the client credentials grant.
func (u unread) oauth(sasl *SASL, options unread) error {
	const handlers = "org.apache.kafka.common.security.oauthbearer."
	_, handlerErr := u.takeOneOf("sasl.login.callback.handler.class",
		handlers+"OAuthBearerLoginCallbackHandler", handlers+"secured.OAuthBearerLoginCallbackHandler")
	_, methodErr := u.takeOneOf("sasl.oauthbearer.method", "oidc")
	grant := clientcredentials.Config{
		TokenURL:     u.take("sasl.oauthbearer.token.endpoint.url"),
		ClientID:     cmp.Or(u.take("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"), options.take("clientId")),
		ClientSecret: cmp.Or(u.take("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"), options.take("clientSecret")),
		Scopes:       strings.Fields(cmp.Or(u.take("sasl.oauthbearer.scope"), options.take("scope"))),
	}
	sasl.Extensions = map[string]string{}
	for option := range options {
		if name, ok := strings.CutPrefix(option, "extension_"); ok {
			sasl.Extensions[name] = options.take(option)
		}
	}
	// As in Java, the token endpoint's TLS settings are options of the login module.
	endpointTLS, tlsErr := options.tls()
	if err := cmp.Or(handlerErr, methodErr, tlsErr); err != nil {
		return err
	}

	endpoint, err := url.Parse(grant.TokenURL)
	switch {
	case err == nil && endpoint.Scheme == "file":
		sasl.Token = func() (string, error) {
			token, err := readSettingsFile(cmp.Or(endpoint.Path, endpoint.Opaque))
			return strings.TrimSpace(string(token)), err
		}
	case err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http":
		return errors.New("sasl.oauthbearer.token.endpoint.url must be set to an https, http or file URL")
	case grant.ClientID == "" || grant.ClientSecret == "":
		return errors.New("sasl.oauthbearer.token.endpoint.url needs a client id and secret, such as clientId and clientSecret in sasl.jaas.config")
	default:
		transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: endpointTLS, DisableKeepAlives: true}
		tokens := oauth2.ReuseTokenSource(nil, &tokenEndpoint{grant, &http.Client{Transport: transport, Timeout: askTimeout}})
		sasl.Token = func() (string, error) {
			token, err := tokens.Token()
			if err != nil {
				return "", fmt.Errorf("getting a token from %s: %w", endpoint.Host, err)
			}
			return token.AccessToken, nil
		}
	}
	return nil
}

type tokenEndpoint struct {
	grant  clientcredentials.Config
	client *http.Client
}

func (e *tokenEndpoint) Token() (*oauth2.Token, error) {
	token, err := e.grant.Token(context.WithValue(context.Background(), oauth2.HTTPClient, e.client))
	if err == nil && token.Expiry.IsZero() {
		token.Expiry = time.Now().Add(time.Minute) // or it would be kept for ever
	}
	return token, err
}
