package config_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/internal/config"
)

// TestEverySettingIsDocumented looks in the reference and in the pages that it links to.
func TestEverySettingIsDocumented(t *testing.T) {
	var manual []byte
	for _, page := range []string{"configuration", "connecting", "formats", "forwarding", "security", "streaming"} {
		text, err := os.ReadFile("../../docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		manual = append(manual, text...)
	}
	var walk func(reflect.Type)
	walk = func(settings reflect.Type) {
		switch settings.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			walk(settings.Elem())
		case reflect.Struct:
			for field := range settings.Fields() {
				tag, tagged := field.Tag.Lookup("yaml")
				if !tagged || tag == "-" {
					continue
				}
				key, _, _ := strings.Cut(tag, ",")
				if key != "" && !regexp.MustCompile("(`|`--|\\.)"+key+"[` ]|\\s"+key+":").Match(manual) {
					t.Errorf("no page names %s, of %s", key, settings)
				}
				walk(field.Type)
			}
		}
	}
	walk(reflect.TypeFor[config.Config]())
}
