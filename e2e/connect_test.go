package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const loginModules = "org.apache.kafka.common.security."

// securedKafka is Apache Kafka with a listener for each way to connect, and ACLs.
type securedKafka struct {
	*kafka.Cluster
	dir string
	// fill replaces $DIR and the names of the listeners, such as $MTLS.
	fill func(string) string
}

func startSecuredKafka(t *testing.T) securedKafka {
	dir := writeStores(t)
	cluster := kafka.Start(t, kafka.Options{
		Listeners: map[string]string{"TLS": "SSL", "MTLS": "SSL", "NAMELESS": "SSL", "SASL": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT"},
		Format: []string{
			"--add-scram=SCRAM-SHA-256=[name=ops,password=pa$s;word]",
			"--add-scram=SCRAM-SHA-512=[name=ops,password=pa$s;word]",
			"--add-scram=SCRAM-SHA-512=[name=reader,password=reader-pass]",
			"--add-scram=SCRAM-SHA-512=[name=tidemark,password=tidemark-pass]",
		},
		Settings: map[string]string{
			"broker.session.timeout.ms": "120000",
			"authorizer.class.name":     "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":               "User:ANONYMOUS;User:ops;User:CN=ops",

			"ssl.keystore.type": "PEM", "ssl.keystore.location": filepath.Join(dir, "broker.pem"),
			"ssl.truststore.type": "PEM", "ssl.truststore.location": filepath.Join(dir, "ca.pem"),
			"listener.name.mtls.ssl.client.auth":           "required",
			"listener.name.nameless.ssl.keystore.location": filepath.Join(dir, "nameless.pem"),

			"listener.name.sasl.sasl.enabled.mechanisms":         "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			"listener.name.sasl.plain.sasl.jaas.config":          loginModules + `plain.PlainLoginModule required user_ops="plain pass";`,
			"listener.name.sasl.scram-sha-256.sasl.jaas.config":  loginModules + "scram.ScramLoginModule required;",
			"listener.name.sasl.scram-sha-512.sasl.jaas.config":  loginModules + "scram.ScramLoginModule required;",
			"listener.name.sasl.oauthbearer.sasl.jaas.config":    loginModules + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
			"listener.name.clear.sasl.enabled.mechanisms":        "SCRAM-SHA-512",
			"listener.name.clear.scram-sha-512.sasl.jaas.config": loginModules + "scram.ScramLoginModule required;",
		},
	})
	pairs := []string{"$DIR", filepath.ToSlash(dir)}
	for name, addr := range cluster.Nodes[0].Listeners {
		pairs = append(pairs, "$"+name, addr)
	}
	return securedKafka{cluster, dir, strings.NewReplacer(pairs...).Replace}
}

// inline returns a PEM file as Kafka's documentation puts it into a property.
func (k securedKafka) inline(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(k.dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", " \\\n")
}

// read connects by a properties file and returns the values in a topic.
func (k securedKafka) read(t *testing.T, file, topic string) (values string, _ error) {
	properties, err := kafkacore.ReadProperties(harness.File(t, "client.properties", k.fill(file)))
	if err != nil {
		return "", err
	}
	cluster, err := kafkacore.Connect(kafkacore.Config{Properties: properties})
	if err != nil {
		return "", err
	}
	defer cluster.Close()
	if _, err := cluster.Topic(t.Context(), topic); err != nil {
		return "", err
	}
	for batch, err := range cluster.Scan(t.Context(), topic, nil, nil) {
		if err != nil {
			return "", err
		}
		for _, record := range batch.Records {
			values += string(record.Value)
		}
	}
	return values, nil
}

// unsignedToken is a JWT of the kind that Kafka's built-in validator takes.
func unsignedToken(subject string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, subject, time.Now().Add(time.Hour).Unix())) + "."
}

func TestSecuredKafka(t *testing.T) {
	k := startSecuredKafka(t)
	for _, topic := range []string{"rates", "salaries"} {
		k.CreateTopic(t, topic, 1, "cleanup.policy=compact")
		k.Produce(t, topic, kafka.Put("EUR/USD", "1.1232"))
	}
	t.Run("properties", k.testProperties)
	t.Run("flags", k.testFlags)
	t.Run("denied", k.testDenied)
	t.Run("documented ACLs", k.testDocumentedACLs)
}

func (k securedKafka) testProperties(t *testing.T) {
	var grants atomic.Int32
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "ops" || secret != "client-pass" || r.FormValue("scope") != "kafka" {
			http.Error(w, "unknown client", http.StatusUnauthorized)
			return
		}
		grants.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, unsignedToken("ops"))
	}))
	defer tokens.Close()
	const (
		ca       = "ssl.truststore.location=$DIR/ca.pem\n"
		tls      = "bootstrap.servers=SSL://$TLS\nsecurity.protocol=SSL\n"
		nameless = "bootstrap.servers=$NAMELESS\nsecurity.protocol=SSL\n"
		mutual   = "bootstrap.servers=$MTLS\nsecurity.protocol=SSL\n" + ca
		sasl     = "bootstrap.servers=$SASL\nsecurity.protocol=SASL_SSL\n" + ca
		scram    = "sasl.jaas.config=" + loginModules + "scram.ScramLoginModule required \\\n  username=\"ops\" \\\n  password="
		jks      = "ssl.keystore.location=$DIR/client.jks\nssl.keystore.password=store-pass\n"
	)
	oauth := sasl + "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url="
	grant := oauth + tokens.URL + "\nsasl.jaas.config=" + loginModules + `oauthbearer.OAuthBearerLoginModule required clientId='ops' scope=kafka extension_team="fx" clientSecret=`
	for _, c := range []struct{ name, file, failure string }{
		{"PEM", tls + ca + "ssl.truststore.type=PEM", ""},
		{"inline PEM", tls + "ssl.truststore.certificates=" + k.inline(t, "ca.pem"), ""},
		{"JKS", tls + "ssl.truststore.location=$DIR/trust.jks\nssl.truststore.password=store-pass", ""},
		{"JKS without its password", tls + "ssl.truststore.location=$DIR/trust.jks", ""},
		{"PKCS12", tls + "ssl.truststore.location=$DIR/trust.p12\nssl.truststore.password=store-pass", ""},
		{"TLS 1.2", tls + ca + "ssl.enabled.protocols=TLSv1.2,TLSv1.1\nssl.cipher.suites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", ""},
		{"any host name", nameless + ca + "ssl.endpoint.identification.algorithm=", ""},
		{"mutual PEM", mutual + "ssl.keystore.location=$DIR/client.pem", ""},
		{"mutual inline PEM", mutual + "ssl.key.password=key-pass\nssl.keystore.key=" + k.inline(t, "client.key") + "\nssl.keystore.certificate.chain=" + k.inline(t, "client.crt"), ""},
		{"mutual JKS", mutual + jks + "ssl.key.password=key-pass", ""},
		{"mutual PKCS12", mutual + "ssl.keystore.location=$DIR/client.p12\nssl.keystore.password=store-pass", ""},
		{"PLAIN", sasl + "sasl.mechanism=PLAIN\nsasl.jaas.config=" + loginModules + "plain.PlainLoginModule required username='ops' password='plain pass';", ""},
		{"SCRAM-SHA-256", sasl + "sasl.mechanism=SCRAM-SHA-256\n" + scram + `"pa$s;word";`, ""},
		{"SCRAM-SHA-512", sasl + "sasl.mechanism=SCRAM-SHA-512\n" + scram + `"pa$s;word";`, ""},
		{"librdkafka's names", "bootstrap.servers=$SASL\nsecurity.protocol=sasl_ssl\nssl.ca.location=$DIR/ca.pem\nsasl.mechanisms=PLAIN\nsasl.username=ops\nsasl.password=plain pass", ""},
		{"OAUTHBEARER", grant + `"client-pass";`, ""},
		{"OAUTHBEARER from a file", oauth + "file://" + filepath.ToSlash(harness.File(t, "token", unsignedToken("ops")+"\n")), ""},

		{"unknown issuer", tls + "ssl.truststore.location=$DIR/other-ca.pem", "unknown authority"},
		{"other host name", nameless + ca, "cannot validate certificate for 127.0.0.1"},
		{"any host name, unknown issuer", nameless + "ssl.truststore.location=$DIR/other-ca.pem\nssl.endpoint.identification.algorithm=", "unknown authority"},
		{"no client certificate", mutual, "cannot reach Kafka"},
		{"no TLS", "bootstrap.servers=$TLS", "other TLS or SASL settings"},
		{"wrong store password", tls + "ssl.truststore.location=$DIR/trust.jks\nssl.truststore.password=not-this-one", "ssl.truststore.location: the password is wrong"},
		{"wrong key password", mutual + jks + "ssl.key.password=not-this-one", "ssl.key.password"},
		{"certificate without key", mutual + "ssl.keystore.location=$DIR/client.crt", "no private key"},
		{"wrong password", sasl + "sasl.mechanism=SCRAM-SHA-512\n" + scram + `"not-this-one";`, "Authentication failed"},
		{"wrong client secret", grant + `"not-this-one";`, "getting a token"},
	} {
		t.Run(c.name, func(t *testing.T) {
			values, err := k.read(t, c.file, "rates")
			if c.failure == "" && (err != nil || values != "1.1232") {
				t.Errorf("read %q, %v", values, err)
			}
			t.Log(err)
			if text := fmt.Sprint(err); !strings.Contains(text, c.failure) || strings.Contains(text, "not-this-one") {
				t.Errorf("error is %q, want %q and no secret", text, c.failure)
			}
		})
	}
	if n := grants.Load(); n != 1 {
		t.Errorf("%d tokens were fetched, want one for all connections", n)
	}
}

func (k securedKafka) testFlags(t *testing.T) {
	password := harness.File(t, "password", "pa$s;word\n")
	properties := harness.File(t, "client.properties", k.fill("bootstrap.servers=$SASL\nsecurity.protocol=SASL_SSL\nssl.truststore.location=$DIR/trust.jks\nsasl.mechanism=SCRAM-SHA-256\n"+
		"sasl.jaas.config="+loginModules+`scram.ScramLoginModule required username="ops" password="outdated";`))
	settings := harness.File(t, "tidemark.yaml", k.fill(`clusters:
  - name: production
    brokers: [$MTLS]
    kafka-ca: $DIR/ca.pem
    kafka-cert: $DIR/client.jks
    kafka-key-password: key-pass
    kafka-property: {ssl.keystore.password: store-pass, client.id: console}`))
	scram := "--kafka-sasl SCRAM-SHA-512 --kafka-user ops --kafka-password ${file:" + password + "}"
	for flags, want := range map[string]string{
		"--brokers $MTLS --kafka-ca $DIR/ca.pem --kafka-cert $DIR/client.crt --kafka-key $DIR/client.key --kafka-key-password key-pass": "cleanup.policy: compact",

		"--brokers $SASL --kafka-ca $DIR/trust.p12 --kafka-ca-password store-pass " + scram: "cleanup.policy: compact",
		"--brokers $CLEAR --kafka-protocol SASL_PLAINTEXT " + scram:                         "cleanup.policy: compact",
		"--kafka-properties " + properties + " --kafka-password ${file:" + password + "}":   "cleanup.policy: compact",
		"--config " + settings:      "cleanup.policy: compact",
		"--brokers $CLEAR " + scram: "cannot reach Kafka", // TLS unless told otherwise
		"--brokers $TLS --kafka-protocol PLAINTEXT --kafka-ca $DIR/ca.pem":                     "would have no effect",
		"--brokers $TLS --kafka-ca $DIR/ca.pem --kafka-property ssl.provider=BouncyCastleJSSE": "ssl.provider",
	} {
		result := harness.Run(t, "", strings.Fields("policy show rates "+k.fill(flags))...)
		if !strings.Contains(result.Stdout+result.Stderr, want) {
			t.Errorf("with %s: got %+v, want %q", flags, result, want)
		}
	}
}

// testDenied runs the console as a Kafka user who may only read one topic.
func (k securedKafka) testDenied(t *testing.T) {
	acl := kadm.NewACLs().Allow("User:reader").Topics("rates").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead)
	if _, err := k.Admin(t).CreateACLs(t.Context(), acl); err != nil {
		t.Fatal(err)
	}
	c := harness.Start(t, []string{"TIDEMARK_KAFKA_PASSWORD=reader-pass"},
		strings.Fields(k.fill("serve --brokers $SASL --kafka-ca $DIR/ca.pem --kafka-sasl SCRAM-SHA-512 --kafka-user reader"))...)
	const rates = harness.API + "/topics/rates"
	kafka.Eventually(t, "the ACL to count", func() bool { return c.Get(t, rates+"/state").Status == http.StatusOK })

	c.Get(t, rates+"/state").Expect(200, "1.1232")
	c.Get(t, harness.API+"/topics").Expect(200, "rates").Lacks("salaries")
	c.Get(t, harness.API+"/health").Expect(200, `"status":"up"`)
	c.Get(t, harness.Pages+"/topics/rates/policy").Expect(200, "denied by Kafka", "It has 1 partition")
	c.Get(t, harness.API+"/topics/salaries/state").Expect(403, "denied by Kafka")
	c.Get(t, rates+"/policy").Expect(403, "denied by Kafka")
	c.Do(t, "PATCH", rates+"/policy", `{"segment.ms":"1h"}`).Expect(403, "denied by Kafka")
	c.Post(t, rates+"/empty?confirm=rates", nil).Expect(403, "denied by Kafka")
	c.Post(t, rates+"/records", `[{"key":"a","value":1}]`).Expect(403, "denied by Kafka")
	c.Do(t, "DELETE", rates+"?confirm=rates", nil).Expect(403, "denied by Kafka")
	c.Post(t, harness.API+"/topics", `{"name":"new"}`).Expect(403, "denied by Kafka")
	if strings.Contains(c.Log(), "reader-pass") {
		t.Error("the log shows the password")
	}
}
