package kafkacore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// keyStore is the content of PEM, PKCS12 or JKS files.
type keyStore struct {
	certificates []*x509.Certificate
	keys         []crypto.PrivateKey
}

var (
	jksMagic = []byte{0xfe, 0xed, 0xfe, 0xed}
	// PEM in a properties file has lost its line breaks, which encoding/pem needs.
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END `)
)

// add reads data in whichever format it has. Without withKeys, keys stay locked.
func (s *keyStore) add(data []byte, password, keyPassword string, withKeys bool) error {
	switch {
	case bytes.HasPrefix(data, jksMagic):
		return s.addJKS(data, password, cmp.Or(keyPassword, password), withKeys)
	case pemBlock.Match(data):
		return s.addPEM(data, cmp.Or(keyPassword, password), withKeys)
	case bytes.HasPrefix(data, []byte{0x30}): // ASN.1
		if s.addCertificate(data) == nil {
			return nil
		}
		return s.addPKCS12(data, cmp.Or(password, keyPassword))
	}
	return errors.New("it is not PEM, PKCS12 or JKS")
}

func (s *keyStore) addCertificate(der []byte) error {
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		s.certificates = append(s.certificates, certificate)
	}
	return err
}

func (s *keyStore) addKey(key crypto.PrivateKey, err error) error {
	if err == nil {
		s.keys = append(s.keys, key)
	}
	return err
}

func (s *keyStore) addPEM(data []byte, password string, withKeys bool) error {
	for _, block := range pemBlock.FindAllStringSubmatch(string(data), -1) {
		label, body := block[1], block[2]
		if label != "CERTIFICATE" && (!withKeys || !strings.HasSuffix(label, "PRIVATE KEY")) {
			continue
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
		switch {
		case strings.Contains(body, "Proc-Type:"):
			err = errors.New("OpenSSL's old encryption is not supported: convert the key with openssl pkcs8 -topk8")
		case err != nil:
		case label == "CERTIFICATE":
			err = s.addCertificate(der)
		case label == "RSA PRIVATE KEY":
			err = s.addKey(x509.ParsePKCS1PrivateKey(der))
		case label == "EC PRIVATE KEY":
			err = s.addKey(x509.ParseECPrivateKey(der))
		case label != "ENCRYPTED PRIVATE KEY":
			err = s.addKey(x509.ParsePKCS8PrivateKey(der))
		case password == "":
			err = errors.New("ssl.key.password is not set")
		default:
			err = s.addKey(unlockKey(der, password))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", strings.ToLower(label), err)
		}
	}
	return nil
}

// unlockKey recovers because pkcs8 hands its cipher lengths that it has not checked.
func unlockKey(der []byte, password string) (key crypto.PrivateKey, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is damaged")
		}
	}()
	return pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
}

func (s *keyStore) addPKCS12(data []byte, password string) error {
	certificates, err := pkcs12.DecodeTrustStore(data, password)
	if err != nil { // then it holds a key
		key, first, rest, err := pkcs12.DecodeChain(data, password)
		if err != nil {
			return err
		}
		s.keys, certificates = append(s.keys, key), append(rest, first)
	}
	s.certificates = append(s.certificates, certificates...)
	return nil
}

func (s *keyStore) addJKS(data []byte, password, keyPassword string, withKeys bool) error {
	if password == "" && len(data) > sha1.Size {
		// Java opens a store without its password by skipping the closing digest.
		content := data[:len(data)-sha1.Size]
		digest := sha1.Sum(slices.Concat([]byte("Mighty Aphrodite"), content))
		data = slices.Concat(content, digest[:])
	}
	store := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil {
		return fmt.Errorf("the password is wrong or the store is damaged: %w", err)
	}
	for _, alias := range store.Aliases() {
		chain, err := store.GetPrivateKeyEntryCertificateChain(alias)
		if err != nil { // then it is a trusted certificate
			entry, err := store.GetTrustedCertificateEntry(alias)
			if err != nil {
				return err
			}
			chain = []keystore.Certificate{entry.Certificate}
		} else if withKeys {
			entry, err := store.GetPrivateKeyEntry(alias, []byte(keyPassword))
			if err != nil {
				return fmt.Errorf("ssl.key.password does not open the key %q: %w", alias, err)
			}
			if err := s.addKey(x509.ParsePKCS8PrivateKey(entry.PrivateKey)); err != nil {
				return err
			}
		}
		for _, certificate := range chain {
			if err := s.addCertificate(certificate.Content); err != nil {
				return err
			}
		}
	}
	return nil
}

// identities pairs each key with its certificate and that one's issuers, in
// whatever order the store had them.
func (s *keyStore) identities() ([]tls.Certificate, error) {
	if len(s.keys) == 0 {
		return nil, errors.New("there is no private key")
	}
	var identities []tls.Certificate
	for _, key := range s.keys {
		identity := tls.Certificate{PrivateKey: key}
		signer, signs := key.(crypto.Signer)
		next := func(c *x509.Certificate) bool {
			public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
			return signs && ok && public.Equal(signer.Public())
		}
		for rest := slices.Clone(s.certificates); slices.ContainsFunc(rest, next); {
			link := rest[slices.IndexFunc(rest, next)]
			identity.Certificate = append(identity.Certificate, link.Raw)
			rest = slices.DeleteFunc(rest, link.Equal)
			next = func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, link.RawIssuer) }
		}
		if identity.Certificate == nil {
			return nil, errors.New("no certificate belongs to the private key")
		}
		identities = append(identities, identity)
	}
	return identities, nil
}
