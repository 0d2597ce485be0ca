package handlers

import (
	"errors"
	"net/http"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/views"
)

// ListAudit answers with the entries that the caller may see.
func (a *App) ListAudit(w http.ResponseWriter, r *http.Request) error {
	_, page, err := a.auditEntries(r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, page)
}

// AuditPage shows the entries that the caller may see.
func (a *App) AuditPage(w http.ResponseWriter, r *http.Request) error {
	query, page, err := a.auditEntries(r)
	if err != nil {
		return err
	}
	return render(w, r, views.Audit(query, page))
}

func (a *App) auditEntries(r *http.Request) (audit.Query, audit.Page, error) {
	text := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
	limit, badLimit := intValue(r, "limit", 100, 1, 1000)
	from, badFrom := timeValue(r, "from")
	to, badTo := timeValue(r, "to")
	query := audit.Query{Actor: text("actor"), Action: text("action"), Cluster: text("cluster"), Topic: text("topic"),
		Outcome: text("outcome"), From: from, To: to, After: text("after"), Limit: int(limit)}
	if err := errors.Join(badLimit, badFrom, badTo); err != nil {
		return query, audit.Page{}, err
	}
	page, err := a.Audit.List(r.Context(), query, auth.From(r.Context()).MaySee)
	return query, page, err
}
