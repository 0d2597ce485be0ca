package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/tidemark-kafka/tidemark/e2e/need"
)

// issued is a certificate and its key.
type issued struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

// issueCertificate signs a certificate for the addresses, by itself if there is no issuer.
func issueCertificate(t *testing.T, name string, issuer *issued, addresses ...net.IP) *issued {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: addresses,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: strings.HasSuffix(name, "CA"), BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &issued{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, key.Public(), issuer.key)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return &issued{certificate, key}
}

func (i *issued) pem() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Raw}))
}

func (i *issued) keyPEM(t *testing.T, password string) string {
	der, err := pkcs8.MarshalPrivateKey(i.key, []byte(password), nil)
	if err != nil {
		t.Fatal(err)
	}
	label := "PRIVATE KEY"
	if password != "" {
		label = "ENCRYPTED " + label
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}

// writeStores fills a folder with what brokers and clients need for TLS. Java's
// keytool writes the JKS and PKCS12 stores, as it does for users.
func writeStores(t *testing.T) string {
	keytool, dir := need.Program(t, "keytool"), t.TempDir()
	root := issueCertificate(t, "Root CA", nil)
	middle := issueCertificate(t, "Issuing CA", root)
	broker := issueCertificate(t, "broker", middle, net.IPv4(127, 0, 0, 1))
	nameless := issueCertificate(t, "elsewhere", middle)
	client := issueCertificate(t, "ops", middle)
	exported, err := pkcs12.Modern.Encode(client.key, client.Certificate, []*x509.Certificate{middle.Certificate}, "store-pass")
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"ca.pem":       root.pem(),
		"other-ca.pem": issueCertificate(t, "Other CA", nil).pem(),
		"broker.pem":   broker.keyPEM(t, "") + broker.pem() + middle.pem(),
		"nameless.pem": nameless.keyPEM(t, "") + nameless.pem() + middle.pem(),
		"client.pem":   middle.pem() + client.keyPEM(t, "") + client.pem(),
		"client.crt":   client.pem() + middle.pem(),
		"client.key":   client.keyPEM(t, "key-pass"),
		"exported.p12": string(exported),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const trust = "-importcert -noprompt -alias CARoot -file ca.pem -storepass store-pass "
	const copyKey = "-importkeystore -srckeystore exported.p12 -srcstorepass store-pass -srcalias 1 -deststorepass store-pass "
	for _, args := range []string{
		trust + "-keystore trust.jks -storetype JKS",
		trust + "-keystore trust.p12 -storetype PKCS12",
		copyKey + "-destkeystore client.jks -deststoretype JKS -destkeypass key-pass",
		copyKey + "-destkeystore client.p12 -deststoretype PKCS12",
		trust + "-keystore client.p12",
	} {
		cmd := exec.Command(keytool, strings.Fields("-J-XX:TieredStopAtLevel=1 "+args)...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("keytool %s: %v\n%s", args, err, output)
		}
	}
	return dir
}
