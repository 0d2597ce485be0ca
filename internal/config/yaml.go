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

// DecodeYAML is ReadYAML for text that is not in a file.
func DecodeYAML(text []byte, value any) error {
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
