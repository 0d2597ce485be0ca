// Package secret holds settings that must never be shown or logged.
package secret

import (
	"fmt"
	"os"
	"strings"
)

// Value is a secret setting. It is written as itself, as ${VARIABLE} or as
// ${file:PATH}, and prints as a placeholder. Convert it to a string to use it.
type Value string

// UnmarshalText reads the secret from where the text points.
func (v *Value) UnmarshalText(text []byte) error {
	name, opened := strings.CutPrefix(string(text), "${")
	name, closed := strings.CutSuffix(name, "}")
	if !opened || !closed {
		*v = Value(text)
		return nil
	}
	if path, ok := strings.CutPrefix(name, "file:"); ok {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		*v = Value(strings.TrimRight(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n"))
	} else {
		*v = Value(os.Getenv(name))
	}
	if *v == "" {
		return fmt.Errorf("%s is empty or not set", text)
	}
	return nil
}

func (v Value) String() string { return "[secret]" }

// GoString keeps the secret out of %#v.
func (v Value) GoString() string { return v.String() }

// MarshalText keeps the secret out of JSON, YAML and logs.
func (v Value) MarshalText() ([]byte, error) { return []byte(v.String()), nil }
