package kafkacore

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// tls takes the ssl.* properties.
func (u unread) tls() (*tls.Config, error) {
	conf := &tls.Config{MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS13}
	for _, step := range []func(*tls.Config) error{u.trust, u.identity, u.versions, u.cipherSuites, u.verification} {
		if err := step(conf); err != nil {
			return nil, err
		}
	}
	return conf, nil
}

// store gathers what the named properties hold: PEM text, or the path of a
// file if the name ends in "location". It also returns which of them were set.
func (u unread) store(kind, keyPassword string, names ...string) (store keyStore, source string, err error) {
	// A store's content says its type, and like Java we go by that.
	if _, err := u.takeOneOf("ssl."+kind+".type", "JKS", "PKCS12", "PEM"); err != nil {
		return store, "", err
	}
	password := u.take("ssl." + kind + ".password")
	var sources []string
	for _, name := range names {
		data := []byte(u.take(name))
		if len(data) == 0 {
			continue
		}
		if strings.HasSuffix(name, ".location") {
			data, err = readSettingsFile(string(data))
		}
		if err == nil {
			err = store.add(data, password, keyPassword, kind == "keystore")
		}
		if err != nil {
			return store, "", fmt.Errorf("%s: %w", name, err)
		}
		sources = append(sources, name)
	}
	return store, strings.Join(sources, " and "), nil
}

func (u unread) trust(conf *tls.Config) error {
	store, source, err := u.store("truststore", "", "ssl.truststore.location", "ssl.truststore.certificates", "ssl.ca.location", "ssl.ca.pem")
	if source == "" {
		return err
	}
	if len(store.certificates) == 0 {
		return fmt.Errorf("%s: there is no certificate in it", source)
	}
	conf.RootCAs = x509.NewCertPool()
	for _, certificate := range store.certificates {
		conf.RootCAs.AddCert(certificate)
	}
	return nil
}

func (u unread) identity(conf *tls.Config) error {
	store, source, err := u.store("keystore", u.take("ssl.key.password"),
		"ssl.keystore.location", "ssl.keystore.certificate.chain", "ssl.keystore.key",
		"ssl.certificate.location", "ssl.certificate.pem", "ssl.key.location", "ssl.key.pem")
	if source == "" {
		return err
	}
	if conf.Certificates, err = store.identities(); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

func (u unread) versions(conf *tls.Config) error {
	protocol, err := u.takeOneOf("ssl.protocol", "TLS", "TLSv1.2", "TLSv1.3")
	if err != nil {
		return err
	}
	enabled := splitList(cmp.Or(u.take("ssl.enabled.protocols"), "TLSv1.2,TLSv1.3"))
	if !slices.Contains(enabled, "TLSv1.2") {
		conf.MinVersion = tls.VersionTLS13
	}
	if !slices.Contains(enabled, "TLSv1.3") || protocol == "TLSv1.2" {
		conf.MaxVersion = tls.VersionTLS12
	}
	if conf.MinVersion > conf.MaxVersion {
		return errors.New("ssl.enabled.protocols and ssl.protocol must allow TLSv1.2 or TLSv1.3")
	}
	return nil
}

func (u unread) cipherSuites(conf *tls.Config) error {
	names := splitList(u.take("ssl.cipher.suites"))
	if len(names) == 0 {
		return nil
	}
	var versions []uint16
	for _, suite := range tls.CipherSuites() {
		if slices.Contains(names, suite.Name) {
			conf.CipherSuites = append(conf.CipherSuites, suite.ID)
			versions = append(versions, suite.SupportedVersions...)
		}
	}
	if len(versions) > 0 {
		conf.MinVersion, conf.MaxVersion = max(conf.MinVersion, slices.Min(versions)), min(conf.MaxVersion, slices.Max(versions))
	}
	if len(versions) == 0 || conf.MinVersion > conf.MaxVersion {
		return errors.New("ssl.cipher.suites names no suite that is supported for the enabled TLS versions")
	}
	return nil
}

func (u unread) verification(conf *tls.Config) error {
	const algorithm = "ssl.endpoint.identification.algorithm"
	_, given := u[algorithm]
	identification, err := u.takeOneOf(algorithm, "https", "none")
	if err != nil {
		return err
	}
	verify, err := u.takeOneOf("enable.ssl.certificate.verification", "true", "false")
	anyHost := given && identification != "https"
	conf.InsecureSkipVerify = anyHost || verify == "false"
	conf.VerifyConnection = func(state tls.ConnectionState) error {
		// Go offers every TLS 1.3 suite, whatever it is told.
		if conf.CipherSuites != nil && !slices.Contains(conf.CipherSuites, state.CipherSuite) {
			return fmt.Errorf("the broker chose %s, which is not in ssl.cipher.suites", tls.CipherSuiteName(state.CipherSuite))
		}
		if !anyHost || verify == "false" {
			return nil
		}
		// Go cannot skip the host name alone, so the chain is checked here.
		options := x509.VerifyOptions{Roots: conf.RootCAs, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
	return err
}
