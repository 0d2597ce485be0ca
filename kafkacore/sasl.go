package kafkacore

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
)

// The SASL mechanisms.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

// SASL says how to sign in to the brokers.
type SASL struct {
	Mechanism          string
	Username, Password string
	// Token returns a current token for [OAuthBearer]. It is called for each new
	// connection, so it should keep a token while it lasts, and must time out.
	Token func() (string, error)
	// Extensions are sent with the token.
	Extensions map[string]string
}

func (s *SASL) apply(conf *sarama.Config) error {
	sasl := &conf.Net.SASL
	sasl.Enable, sasl.Mechanism = true, sarama.SASLMechanism(strings.ToUpper(s.Mechanism))
	sasl.User, sasl.Password = s.Username, s.Password
	switch sasl.Mechanism {
	case Plain:
	case ScramSHA256:
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: scram.SHA256} }
	case ScramSHA512:
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: scram.SHA512} }
	case OAuthBearer:
		if s.Token == nil {
			return errors.New("SASL OAUTHBEARER needs a source of tokens")
		}
		sasl.TokenProvider = tokenProvider{s}
		return nil
	default:
		return fmt.Errorf("SASL mechanism %q is not supported: use %s, %s, %s or %s", s.Mechanism, Plain, ScramSHA256, ScramSHA512, OAuthBearer)
	}
	if s.Username == "" || s.Password == "" {
		return fmt.Errorf("SASL %s needs a user name and a password (sasl.jaas.config, or sasl.username and sasl.password)", sasl.Mechanism)
	}
	return nil
}

type scramClient struct {
	hash scram.HashGeneratorFcn
	*scram.ClientConversation
}

// Begin takes the password as it is, since Kafka does not normalise it either.
func (s *scramClient) Begin(user, password, authzID string) error {
	client, err := s.hash.NewClientUnprepped(user, password, authzID)
	if err == nil {
		s.ClientConversation = client.NewConversation()
	}
	return err
}

type tokenProvider struct{ sasl *SASL }

func (p tokenProvider) Token() (*sarama.AccessToken, error) {
	token, err := p.sasl.Token()
	return &sarama.AccessToken{Token: token, Extensions: p.sasl.Extensions}, err
}

// sasl takes the sasl.* properties.
func (u unread) sasl() (*SASL, error) {
	u["sasl.mechanism"] = u.take("sasl.mechanism", "sasl.mechanisms")
	mechanism, err := u.takeOneOf("sasl.mechanism", Plain, ScramSHA256, ScramSHA512, OAuthBearer)
	if err != nil {
		return nil, err
	}
	if mechanism == "" {
		return nil, errors.New("sasl.mechanism is not set, and Java's default, GSSAPI, is not supported")
	}
	options, err := parseJAAS(u.take("sasl.jaas.config"))
	if err != nil {
		return nil, fmt.Errorf("sasl.jaas.config: %w", err)
	}
	sasl := &SASL{Mechanism: mechanism}
	if mechanism == OAuthBearer {
		err = u.oauth(sasl, options)
	} else {
		sasl.Username = cmp.Or(u.take("sasl.username"), options.take("username"))
		sasl.Password = cmp.Or(u.take("sasl.password"), options.take("password"))
	}
	options.take("serviceName") // Kerberos only, but often copied along
	if names := options.left(); names != "" {
		return nil, fmt.Errorf("sasl.jaas.config: these options are not supported with %s: %s", mechanism, names)
	}
	return sasl, err
}

const jaasOptionSyntax = `([\w.$-]+)\s*=\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s;"'“”‘’]+)\s*`

var (
	jaasEntry  = regexp.MustCompile(`^([\w.$]+)\s+(?i:required|requisite|sufficient|optional)\b\s*((?:` + jaasOptionSyntax + `)*);?$`)
	jaasOption = regexp.MustCompile(jaasOptionSyntax)
	jaasModule = regexp.MustCompile(`org\.apache\.kafka\.common\.security\.\w+\.(Plain|Scram|OAuthBearer)LoginModule$`)
	jaasEscape = regexp.MustCompile(`\\.`)
)

// parseJAAS returns the options of a login module. Its errors quote no option,
// since those hold passwords.
func parseJAAS(text string) (unread, error) {
	options := unread{}
	if text == "" {
		return options, nil
	}
	entry := jaasEntry.FindStringSubmatch(text)
	if entry == nil {
		return nil, errors.New(`it must read MODULE required name="value" ...; with straight quotes, and a \ at the end of each line that continues`)
	}
	if !jaasModule.MatchString(entry[1]) {
		return nil, fmt.Errorf("the login module %s is not supported", entry[1])
	}
	for _, option := range jaasOption.FindAllStringSubmatch(entry[2], -1) {
		value := option[2]
		if value[0] == '"' || value[0] == '\'' {
			value = jaasEscape.ReplaceAllStringFunc(value[1:len(value)-1], func(escape string) string {
				if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
					return "\a\b\f\n\r\t\v"[i : i+1]
				}
				return escape[1:]
			})
		}
		options[option[1]] = value
	}
	return options, nil
}
