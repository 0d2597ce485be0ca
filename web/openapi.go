package web

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi
var openAPIParts embed.FS

// describeAPI joins the parts of the OpenAPI document, one for each area.
func describeAPI(basePath string) (*yaml.Node, error) {
	document := &yaml.Node{Kind: yaml.MappingNode}
	names, _ := fs.Glob(openAPIParts, "openapi/*.yaml") // embedded files are always readable
	for i, name := range names {
		text, _ := openAPIParts.ReadFile(name)
		if i == 0 {
			text = fmt.Appendf(text, "servers: [{url: %q}]\n", basePath+"/")
		}
		var part yaml.Node
		err := yaml.Unmarshal(text, &part)
		if err == nil {
			err = merge(document, part.Content[0])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return document, nil
}

// merge adds one mapping to another and keeps the order of both.
func merge(into, from *yaml.Node) error {
	if into.Kind != yaml.MappingNode || from.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d is defined in another part too", from.Line)
	}
entries:
	for i := 0; i < len(from.Content); i += 2 {
		for j := 0; j < len(into.Content); j += 2 {
			if into.Content[j].Value == from.Content[i].Value {
				if err := merge(into.Content[j+1], from.Content[i+1]); err != nil {
					return err
				}
				continue entries
			}
		}
		into.Content = append(into.Content, from.Content[i:i+2]...)
	}
	return nil
}

func (r router) openAPI(w http.ResponseWriter, _ *http.Request) error {
	document, err := describeAPI(r.app.Config.BasePath)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/yaml")
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return encoder.Encode(document)
}
