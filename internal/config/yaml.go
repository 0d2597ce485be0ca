package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// rewordings put the decoder's messages, which name Go types, in a user's words.
var rewordings = []struct {
	message *regexp.Regexp
	plain   string
}{
	{regexp.MustCompile(`field (.+) not found in type .*`), `unknown key "$1"`},
	{regexp.MustCompile("cannot unmarshal !!\\w+ `(.*)` into u?int.*"), `"$1" must be a whole number in range, without quotes`},
	{regexp.MustCompile("cannot unmarshal !!\\w+ `(.*)` into bool"), `"$1" must be true or false, without quotes`},
	{regexp.MustCompile(`cannot unmarshal .* into \[\].*`), `a list is expected here, such as [a, b]`},
}

// unseen finds what breaks YAML, and looks right in an editor.
var unseen = regexp.MustCompile("(?m)^ *\t|^ *\u00a0|[:-]\u00a0|^```")

// ReadYAML decodes a file into value. An unknown key is an error that names it.
func ReadYAML(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := DecodeYAML(text, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// maxKeys bounds a mapping, since the decoder compares each of its keys with every other.
const maxKeys = 2000

func checkKeyCounts(text []byte) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return nil // the end, or a mistake that decoding reports
		}
		if node := crowded(&document); node != nil {
			return fmt.Errorf("line %d: a mapping may have %d keys at most", node.Line, maxKeys)
		}
	}
}

func crowded(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys {
		return node
	}
	for _, child := range node.Content {
		if found := crowded(child); found != nil {
			return found
		}
	}
	return nil
}

// DecodeYAML is ReadYAML for text that is not in a file.
func DecodeYAML(text []byte, value any) error {
	if err := checkKeyCounts(text); err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(value)
	for err == nil {
		var more any
		if err = decoder.Decode(&more); more != nil {
			return errors.New("a line of --- starts a second document, which would be ignored")
		}
	}
	if err == io.EOF {
		return nil
	}
	if mistakes, ok := errors.AsType[*yaml.TypeError](err); ok {
		message := strings.Join(mistakes.Errors, "\n")
		for _, r := range rewordings {
			message = r.message.ReplaceAllString(message, r.plain)
		}
		err = errors.New(message)
	}
	if at := unseen.FindIndex(text); at != nil {
		cause := map[byte]string{'\t': "is indented with a tab", 0xa0: "has a no-break space", '`': "is a Markdown fence"}[text[at[1]-1]]
		return fmt.Errorf("%w; line %d %s", err, 1+bytes.Count(text[:at[0]], []byte("\n")), cause)
	}
	return err
}
