package kafkacore

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/IBM/sarama"
)

var (
	securityProperty = regexp.MustCompile(`(?i)^(ssl\.|sasl\.|security\.|enable\.ssl\.|config\.providers$)`)
	// These tune Java's own machinery and change nothing about who is trusted.
	idleProperty = regexp.MustCompile(`^(ssl\.(key|trust)manager\.algorithm|sasl\.kerberos\..*|sasl\.login\.(refresh|retry|connect|read)\..*)$`)
)

// unread holds security properties. Reading one removes it, so whatever is
// left at the end was not honoured.
type unread map[string]string

// take returns the first value that is set under one of the names. Java's
// name comes first, then librdkafka's.
func (u unread) take(names ...string) (value string) {
	for _, name := range slices.Backward(names) {
		if u[name] != "" {
			value = u[name]
		}
		delete(u, name)
	}
	return value
}

// takeOneOf takes a property that must be empty or one of choices, in any case.
func (u unread) takeOneOf(name string, choices ...string) (string, error) {
	value := u.take(name)
	for _, choice := range append(choices, "") {
		if strings.EqualFold(value, choice) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%s is %q, which is not supported: use %s", name, value, strings.Join(choices, " or "))
}

func (u unread) drop(prefix string) {
	maps.DeleteFunc(u, func(name, _ string) bool { return strings.HasPrefix(name, prefix) })
}

// left names the properties that are set and were not taken.
func (u unread) left() string {
	maps.DeleteFunc(u, func(name, value string) bool { return value == "" || idleProperty.MatchString(name) })
	return strings.Join(slices.Sorted(maps.Keys(u)), ", ")
}

// secure sets up TLS and SASL from the fields and the properties.
func (c Config) secure(conf *sarama.Config) error {
	props := unread{}
	for name, value := range c.Properties {
		if securityProperty.MatchString(name) {
			props[name] = strings.TrimSpace(value)
		}
	}
	protocol, err := props.takeOneOf("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if err != nil {
		return err
	}
	if protocol == "" {
		// Java would connect in the clear, which whoever set these did not mean.
		if names := props.left(); names != "" {
			return fmt.Errorf("security.protocol is not set, so these would have no effect: %s", names)
		}
	} else {
		conf.Net.TLS.Enable, conf.Net.SASL.Enable = false, false
	}

	if c.TLS == nil && strings.HasSuffix(protocol, "SSL") {
		if c.TLS, err = props.tls(); err != nil {
			return err
		}
	} else {
		props.drop("ssl.")
		props.drop("enable.ssl.")
	}
	if c.SASL == nil && strings.HasPrefix(protocol, "SASL") {
		if c.SASL, err = props.sasl(); err != nil {
			return err
		}
	} else {
		props.drop("sasl.")
	}
	if names := props.left(); names != "" {
		return fmt.Errorf("these security properties are not supported, or not with this protocol and mechanism: %s", names)
	}

	if c.TLS != nil {
		conf.Net.TLS.Enable, conf.Net.TLS.Config = true, c.TLS
	}
	if c.SASL != nil {
		return c.SASL.apply(conf)
	}
	return nil
}
