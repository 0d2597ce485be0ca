package handlers

import (
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
	"github.com/tidemark-kafka/tidemark/views"
)

func namesKey(r *http.Request) bool { return r.FormValue("key") != "" || r.Form.Has("keyBase64") }

// keyField is keyOf, but leaves the key as it was given.
func keyField(r *http.Request) (format.Field, error) {
	if text := r.FormValue("key"); text != "" {
		return format.Field{Data: []byte(text), Encoding: recordjson.Text}, nil
	}
	key, err := keyOf(r)
	return format.Field{Data: key, Encoding: recordjson.Base64}, err
}

// EditKeyPage is the form that edits a key, or adds one if none is named.
func (a *App) EditKeyPage(w http.ResponseWriter, r *http.Request) error {
	form, err := keyForm(r)
	if err != nil {
		return err
	}
	return render(w, r, views.EditKey(form))
}

// keyForm fills the form with what the named key holds now.
func keyForm(r *http.Request) (form views.KeyForm, err error) {
	form.Topic = TopicOf(r)
	if !namesKey(r) {
		_, err = ClusterOf(r).Kafka.Topic(r.Context(), form.Topic)
		return form, err
	}
	if form.Key, err = keyOf(r); err != nil {
		return form, err
	}
	found, err := query.Key(r.Context(), ClusterOf(r), query.Selection{Topic: form.Topic}, form.Key)
	view := viewOf(r, form.Topic)
	if form.Label = view.Key(form.Key); len(found.Copies) > 0 {
		form.Value, form.Headers = view.Editable(found.Copies[0].Value), found.Copies[0].Headers
	}
	return form, err
}

// EditKeyForm previews what was typed.
func (a *App) EditKeyForm(w http.ResponseWriter, r *http.Request) (err error) {
	if err := r.ParseForm(); err != nil {
		return problem.New(problem.Invalid, "the form cannot be read: %w", err)
	}
	edit := changes.Edit{Topic: TopicOf(r)}
	if edit.Key, err = keyField(r); err != nil {
		return err
	}
	if edit.Value, err = typedValue(r); err != nil {
		return err
	}
	// Headers that the box cannot hold, or that were not touched, stay as they are.
	headers := unixLines(r.FormValue("headers"))
	if edit.KeepHeaders = headers == unixLines(r.FormValue("shownHeaders")); !edit.KeepHeaders {
		if edit.Headers, err = typedHeaders(headers); err != nil {
			return err
		}
	}
	c, err := a.Changes.PreviewEdit(r.Context(), ClusterOf(r), edit)
	return showChange(w, r, c, err)
}

// unixLines undoes what browsers do to the line ends of a form.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func typedValue(r *http.Request) (value format.Field, err error) {
	text := unixLines(r.FormValue("value"))
	packed := strings.Join(strings.Fields(text), "")
	switch encoding := r.FormValue("encoding"); encoding {
	case "":
		value.Data = append([]byte{}, text...)
	case "crlf":
		value.Data = append([]byte{}, strings.ReplaceAll(text, "\n", "\r\n")...)
	case "base64":
		value.Encoding = recordjson.Base64
		value.Data, err = base64.StdEncoding.AppendDecode([]byte{}, []byte(packed))
	case "hex":
		value.Encoding = recordjson.Hex
		value.Data, err = hex.AppendDecode([]byte{}, []byte(packed))
	default:
		return value, problem.New(problem.Invalid, "encoding %q is unknown", encoding)
	}
	if err != nil {
		return value, problem.New(problem.Invalid, "the value is not %s: %w", value.Encoding, err)
	}
	return value, nil
}

func typedHeaders(text string) (headers []kafkacore.Header, err error) {
	for i, line := range strings.Split(text, "\n") {
		name, value, found := strings.Cut(line, ":")
		if found {
			headers = append(headers, kafkacore.Header{Key: strings.TrimSpace(name), Value: append([]byte{}, strings.TrimSpace(value)...)})
		} else if strings.TrimSpace(line) != "" {
			return nil, problem.New(problem.Invalid, "header line %d is not “name: value”", i+1)
		}
	}
	return headers, nil
}

// DeleteKeysForm previews deleting the keys that were selected.
func (a *App) DeleteKeysForm(w http.ResponseWriter, r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return problem.New(problem.Invalid, "the form cannot be read: %w", err)
	}
	var keys [][]byte
	for _, text := range r.Form["keyBase64"] {
		key, err := decodeKey(text)
		if err != nil {
			return err
		}
		keys = append(keys, key)
	}
	c, err := a.Changes.PreviewDelete(r.Context(), ClusterOf(r), TopicOf(r), keys)
	return showChange(w, r, c, err)
}

// RepairKeysForm previews leaving one key, or each, in a single partition.
func (a *App) RepairKeysForm(w http.ResponseWriter, r *http.Request) (err error) {
	var key []byte
	if namesKey(r) {
		if key, err = keyOf(r); err != nil {
			return err
		}
	}
	c, err := a.Changes.PreviewRepair(r.Context(), ClusterOf(r), TopicOf(r), key)
	return showChange(w, r, c, err)
}
