package kafkacore_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule required "

// propertiesOf reads name=value pairs that are set apart by " | ".
func propertiesOf(text string) map[string]string {
	properties := map[string]string{"bootstrap.servers": "127.0.0.1:9092"}
	for pair := range strings.SplitSeq(text, " | ") {
		name, value, _ := strings.Cut(pair, "=")
		properties[name] = value
	}
	return properties
}

func settingsOf(t rapid.TB, config kafkacore.Config) *sarama.Config {
	t.Helper()
	cluster, err := kafkacore.Connect(config)
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	return cluster.SaramaConfig()
}

func TestBadPropertiesAreNamed(t *testing.T) {
	const tls, sasl = "security.protocol=SSL | ", "security.protocol=SASL_SSL | "
	const plain = sasl + "sasl.mechanism=PLAIN | sasl.jaas.config="
	for text, want := range map[string]string{
		"bootstrap.servers=":                         "bootstrap.servers",
		"bootstrap.servers=kafka":                    `"kafka" is not HOST:PORT`,
		"compression.type=brotli":                    "compression.type",
		"session.timeout.ms=10s":                     "session.timeout.ms",
		"security.protocol=TLS":                      "security.protocol",
		"ssl.truststore.location=ca.pem":             "security.protocol is not set",
		"config.providers=file":                      "config.providers",
		tls + "ssl.truststore.locaton=ca.pem":        "ssl.truststore.locaton",
		tls + "ssl.truststore.location=missing.jks":  "ssl.truststore.location",
		tls + "ssl.truststore.location=config.go":    "not PEM, PKCS12 or JKS",
		tls + "ssl.keystore.type=PKCS11":             "ssl.keystore.type",
		tls + "ssl.engine.factory.class=com.acme.F":  "ssl.engine.factory.class",
		tls + "ssl.enabled.protocols=TLSv1.1":        "ssl.enabled.protocols",
		tls + "ssl.cipher.suites=TLS_NULL_WITH_NULL": "ssl.cipher.suites",
		sasl + "client.id=a":                         "sasl.mechanism is not set",
		sasl + "sasl.mechanism=GSSAPI":               "GSSAPI",
		sasl + "sasl.mechanism=OAUTHBEARER":          "sasl.oauthbearer.token.endpoint.url",
		plain:                                        "a user name and a password",

		plain + plainModule + `username="a" password="hunter2;`:                 "sasl.jaas.config",
		plain + plainModule + `username=“a” password=“hunter2”;`:                "straight quotes",
		plain + plainModule + `username="a" password="hunter2" tokenauth=true;`: "tokenauth",
		plain + `com.acme.LoginModule required password="hunter2";`:             "com.acme.LoginModule",

		plain + plainModule + `username="a" password="hunter2"; | sasl.client.callback.handler.class=com.acme.H`: "sasl.client.callback.handler.class",
	} {
		_, err := kafkacore.Connect(kafkacore.Config{Properties: propertiesOf(text)})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: error is %q, want %q and no secret", text, got, want)
		}
	}
}

func TestAnyPasswordSurvivesJAAS(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringN(1, 20, -1).Draw(t, "password")
		properties := propertiesOf("security.protocol=SASL_SSL | sasl.mechanism=PLAIN")
		properties["sasl.jaas.config"] = plainModule + `password="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(password) + `" username=ops;`
		if got := settingsOf(t, kafkacore.Config{Properties: properties}).Net.SASL; got.Password != password || got.User != "ops" {
			t.Fatalf("signs in as %q with %q", got.User, got.Password)
		}
	})
}

func TestConfigLayers(t *testing.T) {
	base := sarama.NewConfig()
	base.ClientID, base.RackID, base.Net.DialTimeout = "base", "rack", time.Second
	config := kafkacore.Config{
		Sarama: base, ClientID: "field",
		Properties: propertiesOf("client.id=property | socket.connection.setup.timeout.ms=2000 | compression.type=zstd | key.serializer=x"),
	}
	got := settingsOf(t, config)
	if got.ClientID != "field" || got.Net.DialTimeout != 2*time.Second || got.RackID != "rack" || got.Producer.Compression != sarama.CompressionZSTD {
		t.Errorf("the layers gave %q, %v, %q and %v", got.ClientID, got.Net.DialTimeout, got.RackID, got.Producer.Compression)
	}
	if got.Consumer.IsolationLevel != sarama.ReadCommitted || got.Metadata.AllowAutoTopicCreation || got.Producer.RequiredAcks != sarama.WaitForAll {
		t.Error("sarama's unsafe defaults came through")
	}
	if base.ClientID != "base" || base.Consumer.IsolationLevel != sarama.ReadUncommitted {
		t.Error("the caller's configuration was changed")
	}
	if got := settingsOf(t, config.With(map[string]string{"client.id": "later"})); got.ClientID != "later" || config.Properties["client.id"] != "property" {
		t.Errorf("With gave the client id %q and left %q", got.ClientID, config.Properties["client.id"])
	}
}

func TestConfigPrintsNoSecret(t *testing.T) {
	config := kafkacore.Config{Properties: propertiesOf("sasl.password=hunter2")}
	var out bytes.Buffer
	slog.New(slog.NewJSONHandler(&out, nil)).Info(fmt.Sprintf("%+v", config), "config", config)
	if strings.Contains(out.String(), "hunter2") || !strings.Contains(out.String(), "127.0.0.1:9092") {
		t.Errorf("printed %s", &out)
	}
}

func TestPropertiesFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "bootstrap.servers=kafka:9092\n# a comment\nsasl.jaas.config=Module required \\\n  password=\"p${ä}ss\";\n"
	want := map[string]string{"bootstrap.servers": "kafka:9092", "sasl.jaas.config": `Module required password="p${ä}ss";`}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	latin1, _ := charmap.ISO8859_1.NewEncoder().String(clean)
	for i, text := range slices.Concat([]string{clean, utf16, latin1, "\uFEFF" + clean, strings.TrimSpace(clean)},
		[]string{strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", " \t\n"), strings.Replace(clean, "=", " : ", 1)}) {
		path := filepath.Join(t.TempDir(), "client.properties")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := kafkacore.ReadProperties(path); err != nil || !maps.Equal(got, want) {
			t.Errorf("file %d gave %q, %v", i, got, err)
		}
	}
}
