package config

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/secret"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Kafka says how to reach one cluster. Each setting stands for a property of
// the Java client, and beats that property in the properties file.
type Kafka struct {
	Brokers        []string `group:"Kafka" placeholder:"HOST:PORT" help:"Kafka brokers to start from." yaml:"brokers"`
	PropertiesFile string   `group:"Kafka" name:"kafka-properties" placeholder:"FILE" help:"A Java client.properties file." yaml:"kafka-properties"`

	Protocol    string       `group:"Kafka" name:"kafka-protocol" placeholder:"NAME" help:"PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL. The flags below turn on TLS unless this says otherwise." yaml:"kafka-protocol"`
	CA          string       `group:"Kafka" name:"kafka-ca" placeholder:"FILE" help:"Certificates to trust: PEM, PKCS12 or JKS." yaml:"kafka-ca"`
	CAPassword  secret.Value `group:"Kafka" name:"kafka-ca-password" placeholder:"SECRET" help:"Password of that store." yaml:"kafka-ca-password"`
	Cert        string       `group:"Kafka" name:"kafka-cert" placeholder:"FILE" help:"Client certificate: PEM, PKCS12 or JKS." yaml:"kafka-cert"`
	Key         string       `group:"Kafka" name:"kafka-key" placeholder:"FILE" help:"Its PEM key, if that is a file of its own." yaml:"kafka-key"`
	KeyPassword secret.Value `group:"Kafka" name:"kafka-key-password" placeholder:"SECRET" help:"Password of the key or its store." yaml:"kafka-key-password"`

	Mechanism string       `group:"Kafka" name:"kafka-sasl" placeholder:"NAME" help:"PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER." yaml:"kafka-sasl"`
	User      string       `group:"Kafka" name:"kafka-user" placeholder:"NAME" help:"SASL user, or OAuth client id." yaml:"kafka-user"`
	Password  secret.Value `group:"Kafka" name:"kafka-password" placeholder:"SECRET" help:"SASL password, or OAuth client secret." yaml:"kafka-password"`
	TokenURL  string       `group:"Kafka" name:"kafka-token-url" placeholder:"URL" help:"OAuth token endpoint." yaml:"kafka-token-url"`

	Property map[string]secret.Value `group:"Kafka" name:"kafka-property" mapsep:"none" placeholder:"NAME=VALUE" help:"Any property of the Java client." yaml:"kafka-property"`
}

func (k *Kafka) given() bool {
	return len(k.Brokers) > 0 || k.PropertiesFile != "" || k.Property["bootstrap.servers"] != ""
}

// Connect returns the way to the cluster, which need not be up yet.
func (k *Kafka) Connect() (*kafkacore.Cluster, error) {
	properties, err := k.properties()
	if err != nil {
		return nil, err
	}
	return kafkacore.Connect(kafkacore.Config{Brokers: k.Brokers, Properties: properties})
}

func (k *Kafka) properties() (properties map[string]string, err error) {
	properties = map[string]string{}
	if k.PropertiesFile != "" {
		if properties, err = kafkacore.ReadProperties(k.PropertiesFile); err != nil {
			return nil, err
		}
	}
	for name, value := range k.Property {
		properties[name] = string(value)
	}

	user, password := "sasl.username", "sasl.password"
	if strings.EqualFold(cmp.Or(k.Mechanism, properties["sasl.mechanism"]), kafkacore.OAuthBearer) {
		user, password = "sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.credentials.client.secret"
	}
	tls := withoutEmpty(map[string]string{
		"ssl.truststore.location": k.CA, "ssl.truststore.password": string(k.CAPassword),
		"ssl.keystore.location": k.Cert, "ssl.key.location": k.Key, "ssl.key.password": string(k.KeyPassword),
	})
	sasl := withoutEmpty(map[string]string{
		"sasl.mechanism": k.Mechanism, user: k.User, password: string(k.Password), "sasl.oauthbearer.token.endpoint.url": k.TokenURL,
	})
	maps.Copy(properties, tls)
	maps.Copy(properties, sasl)

	protocol := strings.ToUpper(cmp.Or(k.Protocol, properties["security.protocol"]))
	switch {
	case len(sasl) > 0 && cmp.Or(properties["sasl.mechanism"], properties["sasl.mechanisms"]) == "":
		return nil, fmt.Errorf("kafka-sasl must name the mechanism: %s, %s, %s or %s", kafkacore.Plain, kafkacore.ScramSHA256, kafkacore.ScramSHA512, kafkacore.OAuthBearer)
	case protocol == "" && len(sasl) > 0:
		protocol = "SASL_SSL" // a password travels in the clear only on request
	case protocol == "" && len(tls) > 0:
		protocol = "SSL"
	case len(sasl) > 0 && !strings.HasPrefix(protocol, "SASL"):
		return nil, fmt.Errorf("the protocol is %s, so kafka-sasl and kafka-user would have no effect: set kafka-protocol to SASL_SSL", protocol)
	case len(tls) > 0 && !strings.HasSuffix(protocol, "SSL"):
		return nil, fmt.Errorf("the protocol is %s, so kafka-ca and kafka-cert would have no effect: set kafka-protocol to SSL or SASL_SSL", protocol)
	}
	properties["security.protocol"] = protocol
	return properties, nil
}

func withoutEmpty(properties map[string]string) map[string]string {
	maps.DeleteFunc(properties, func(_, value string) bool { return value == "" })
	return properties
}
