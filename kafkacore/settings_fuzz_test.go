package kafkacore

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/IBM/sarama"
	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

func FuzzProperties(f *testing.F) {
	f.Add([]byte("# a comment\r\nclient.id = caf\\u00e9 \\\r\n  two\nsession.timeout.ms:9000\ncompression.type zstd"))
	f.Add([]byte("\xff\xfea\x00=\x00b\x00"))
	path := filepath.Join(f.TempDir(), "client.properties")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		properties, _ := ReadProperties(path)
		for name, value := range properties {
			if !utf8.ValidString(name + value) {
				t.Fatalf("%q = %q is not UTF-8", name, value)
			}
		}
		_ = tune(sarama.NewConfig(), properties) // it may refuse, but not panic
	})
}

func FuzzJAAS(f *testing.F) {
	f.Add(`a "b" \ 'c'; d=e`)
	f.Fuzz(func(t *testing.T, text string) {
		const module = "org.apache.kafka.common.security.plain.PlainLoginModule required "
		_, _ = parseJAAS(module + text) // it may refuse, but not panic
		options, err := parseJAAS(module + `password="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `" username=ops;`)
		if err != nil || options["password"] != text || options["username"] != "ops" {
			t.Fatalf("got %q, %v", options, err)
		}
	})
}

func FuzzKeyStore(f *testing.F) {
	const password = "changeit"
	seed := func(data []byte, err error) []byte {
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
		return data
	}
	key, template := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), &x509.Certificate{}
	der := seed(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	plain := seed(x509.MarshalPKCS8PrivateKey(key))
	locked := seed(pkcs8.MarshalPrivateKey(key, []byte(password), &pkcs8.Opts{Cipher: pkcs8.AES128CBC, KDFOpts: pkcs8.PBKDF2Opts{SaltSize: 8, IterationCount: 1, HMACHash: crypto.SHA256}}))
	f.Add(append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: locked})...))
	var cut struct { // to a length that the cipher does not take
		Algorithm asn1.RawValue
		Key       []byte
	}
	_, _ = asn1.Unmarshal(locked, &cut)
	cut.Key = cut.Key[1:]
	seed(asn1.Marshal(cut))
	seed(pkcs12.Modern.WithIterations(1).Encode(key, &x509.Certificate{Raw: der}, nil, password))
	var jks bytes.Buffer
	store := keystore.New()
	entry := keystore.PrivateKeyEntry{PrivateKey: plain, CertificateChain: []keystore.Certificate{{Type: "X.509", Content: der}}}
	err := errors.Join(store.SetPrivateKeyEntry("client", entry, []byte(password)), store.Store(&jks, []byte(password)))
	seed(jks.Bytes(), err)

	f.Fuzz(func(t *testing.T, data []byte) {
		// Hardly a mutation gets through base64, so the bytes are also tried as a block's content.
		_ = new(keyStore).add(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: data}), "", password, true)
		for _, storePassword := range []string{password, ""} {
			var s keyStore
			if s.add(data, storePassword, password, true) != nil {
				continue
			}
			if identities, err := s.identities(); err == nil && len(identities) != len(s.keys) {
				t.Fatalf("%d identities for %d keys", len(identities), len(s.keys))
			}
		}
	})
}
