package handlers

import (
	"fmt"
	"net/http"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/views"
)

// Formats answers with a topic's formats.
func (a *App) Formats(w http.ResponseWriter, r *http.Request) error {
	c, topic := ClusterOf(r), TopicOf(r)
	if _, err := c.Kafka.Topic(r.Context(), topic); err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, c.Formats.Settings(topic))
}

// SetFormats sets the formats that the body names.
func (a *App) SetFormats(w http.ResponseWriter, r *http.Request) error {
	var choice format.Choice
	if err := readJSON(r, &choice); err != nil {
		return err
	}
	if err := a.chooseFormats(r, choice); err != nil {
		return err
	}
	return a.Formats(w, r)
}

// FormatsPage shows a topic's formats and schemas.
func (a *App) FormatsPage(w http.ResponseWriter, r *http.Request) error {
	c, topic := ClusterOf(r), TopicOf(r)
	if _, err := c.Kafka.Topic(r.Context(), topic); err != nil {
		return err
	}
	return render(w, r, views.Formats(topic, c.Formats.Settings(topic), c.Formats.Available(), c.Formats.View(topic, format.Options{}).Subjects()))
}

// SubmitFormats takes the page's form.
func (a *App) SubmitFormats(w http.ResponseWriter, r *http.Request) error {
	if err := a.chooseFormats(r, format.Choice{Key: format.Format(r.FormValue("key")), Value: format.Format(r.FormValue("value"))}); err != nil {
		return err
	}
	return redirect(w, r, views.TopicURL(r.Context(), TopicOf(r), ""), "The formats are saved.")
}

func (a *App) chooseFormats(r *http.Request, choice format.Choice) error {
	ctx, c, topic := r.Context(), ClusterOf(r), TopicOf(r)
	if _, err := c.Kafka.Topic(ctx, topic); err != nil {
		return err
	}
	err := c.Formats.Choose(ctx, a.Store, c.Name, topic, choice)
	now := c.Formats.Settings(topic)
	a.Audit.Record(ctx, audit.Entry{
		Action: "topic.formats", Cluster: c.Name, Topic: topic, Detail: fmt.Sprintf("keys %s, values %s", now.Key, now.Value), Err: err,
	})
	return err
}
