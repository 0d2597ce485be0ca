package handlers

import (
	"fmt"
	"net/http"

	"github.com/tidemark-kafka/tidemark/internal/logs"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/views"
)

func logOf(r *http.Request) (l *views.Log, err error) {
	l = &views.Log{View: viewOf(r, TopicOf(r)), Form: r.URL.Query()}
	l.Query, err = logQueryOf(r, l.View)
	l.Partial = true
	return l, err
}

// LogPage shows the frame of a topic's log, which LogSearch and LogTail fill.
func (a *App) LogPage(w http.ResponseWriter, r *http.Request) error {
	topic, err := ClusterOf(r).Kafka.Topic(r.Context(), TopicOf(r))
	if err != nil {
		return err
	}
	l, err := logOf(r)
	if l.Partitions, l.Err = len(topic.Partitions), err; err == nil {
		l.Search, l.Err = logs.Open(r.Context(), ClusterOf(r).Kafka, l.Query)
	}
	return renderUnless(w, r, l.Err, views.LogPage(l))
}

// LogSearch streams a page of the log as it is found.
func (a *App) LogSearch(w http.ResponseWriter, r *http.Request) error {
	return a.serveLogEvents(w, r, func(events *logEvents) error {
		l, err := logOf(r)
		if err != nil {
			return err
		}
		search, err := logs.Open(events.ctx, ClusterOf(r).Kafka, l.Query)
		if err != nil {
			return err
		}
		err = search.Run(events.ctx, func(found []kafkacore.Record) { events.progress(search, false, views.LogRows(l, found)) })
		if err == nil {
			events.progress(search, true, nil)
		}
		return err
	})
}

// LogTail streams the rows that go on top of the log's first page.
func (a *App) LogTail(w http.ResponseWriter, r *http.Request) error {
	return a.serveLogEvents(w, r, func(events *logEvents) error {
		l, err := logOf(r)
		if err != nil {
			return err
		} else if !l.Follows() {
			return problem.New(problem.Invalid, "only the newest records can be followed")
		}
		return logs.Tail(events.ctx, ClusterOf(r).Kafka, l.Query, r.FormValue("cursor"), func(news logs.News) {
			event := logEvent{Older: news.Older, Cursor: news.Cursor, Skipped: news.Skipped, Missing: views.MissingPartitions(news.Missing)}
			if news.Stalled != nil {
				event.Stalled = news.Stalled.Error()
			}
			events.send(event, views.LogRows(l, news.Records))
		})
	})
}

// recordPlace reads the partition and the offset that name one record.
func recordPlace(r *http.Request) (partition, offset int64, err error) {
	p, o, err := placeOf(r)
	if err != nil {
		return 0, 0, err
	} else if p == nil || o == nil {
		return 0, 0, problem.New(problem.Invalid, "name the record with partition and offset")
	}
	return *p, *o, nil
}

func recordOf(r *http.Request) (kafkacore.Record, error) {
	partition, offset, err := recordPlace(r)
	if err != nil {
		return kafkacore.Record{}, err
	}
	return logs.Record(r.Context(), ClusterOf(r).Kafka, TopicOf(r), partition, offset)
}

// RecordPage shows one record of the log.
func (a *App) RecordPage(w http.ResponseWriter, r *http.Request) error {
	record, err := recordOf(r)
	if err != nil {
		return err
	}
	writers, err := a.Changes.WrittenBy(r.Context(), ClusterOf(r), record.Topic, record)
	if err != nil {
		return err
	}
	return render(w, r, views.RecordPage(&record, viewOf(r, record.Topic), r.FormValue("as"), writers[0]))
}

// DownloadRecord is DownloadKey for any record of the log.
func (a *App) DownloadRecord(w http.ResponseWriter, r *http.Request) error {
	record, err := recordOf(r)
	if err != nil {
		return err
	}
	download(w, r, &record, fmt.Sprintf("%s-%d-%d", record.Topic, record.Partition, record.Offset))
	return nil
}
