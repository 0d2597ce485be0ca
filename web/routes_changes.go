package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

// Where the path names a change and no topic, the service checks the change's own.
func (r router) changeRoutes(app *handlers.App) {
	file := upload(recordsfile.MaxFileBytes)

	r.post(topicAPI+"/changes", auth.Write, app.PreviewFile, file)
	r.get(clusterAPI+"/changes", auth.Read, app.ListChanges)
	r.get(clusterAPI+"/changes/{id}", auth.Read, app.GetChange)
	r.get(clusterAPI+"/changes/{id}/diff", auth.Read, app.GetChangeDiff)
	r.post(clusterAPI+"/changes/{id}/apply", auth.Write, app.ApplyChange, slow)
	r.post(clusterAPI+"/changes/{id}/stop", auth.Write, app.StopChange)
	r.post(clusterAPI+"/changes/{id}/undo", auth.Write, app.UndoChange, slow)

	r.get(clusterPage+"/changes", auth.Read, app.ChangesPage)
	r.get(topicPage+"/changes", auth.Read, app.ChangesPage)
	r.get(clusterPage+"/changes/{id}", auth.Read, app.ChangePage)
	r.get(clusterPage+"/changes/{id}/progress", auth.Read, app.ChangeProgress)
	r.post(clusterPage+"/changes/{id}/apply", auth.Write, app.ApplyChangeForm, slow)
	r.post(clusterPage+"/changes/{id}/stop", auth.Write, app.StopChange)
	r.post(clusterPage+"/changes/{id}/undo", auth.Write, app.UndoChangeForm, slow)

	r.get(topicPage+"/import", auth.Write, app.UploadPage)
	r.post(topicPage+"/import", auth.Write, app.UploadForm, file)
	r.get(topicPage+"/edit", auth.Write, app.EditKeyPage, slow)
	r.post(topicPage+"/edit", auth.Write, app.EditKeyForm, upload(recordsfile.MaxRecordBytes))
	r.post(topicPage+"/delete-keys", auth.Write, app.DeleteKeysForm, slow)
	r.post(topicPage+"/repair", auth.Write, app.RepairKeysForm, slow)
}
