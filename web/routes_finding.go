package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
)

func (r router) findingRoutes(app *handlers.App) {
	r.get(topicAPI+"/records", auth.Read, app.Records, slow)
	r.get(topicAPI+"/history", auth.Read, app.History, slow)
	r.get(topicAPI+"/diff", auth.Read, app.Diff, slow)
	r.post(topicAPI+"/restore", auth.Write, app.Restore, slow)

	r.get(topicPage+"/log", auth.Read, app.LogPage)
	r.get(topicPage+"/log/search", auth.Read, app.LogSearch, streaming)
	r.get(topicPage+"/log/tail", auth.Read, app.LogTail, streaming)
	r.get(topicPage+"/record", auth.Read, app.RecordPage)
	r.get(topicPage+"/record/download", auth.Read, app.DownloadRecord)
	r.get(topicPage+"/history", auth.Read, app.HistoryPage)
	r.get(topicPage+"/history/search", auth.Read, app.HistorySearch, streaming)
	r.get(topicPage+"/compare", auth.Read, app.ComparePage)
	r.post(topicPage+"/restore", auth.Write, app.RestoreForm, slow)
}
