package handlers

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/tidemark-kafka/tidemark/views"
)

const (
	noticeCookie  = "tidemark_notice"
	clusterCookie = "tidemark_cluster"
)

func writeJSON(w http.ResponseWriter, status int, value any) error {
	return writeAs(w, "application/json", status, value)
}

func writeAs(w http.ResponseWriter, contentType string, status int, value any) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	send(w, contentType, status, body.Bytes())
	return nil
}

// render answers with a page or a fragment.
func render(w http.ResponseWriter, r *http.Request, view templ.Component) error {
	return renderStatus(w, r, http.StatusOK, view)
}

func renderStatus(w http.ResponseWriter, r *http.Request, status int, view templ.Component) error {
	if cookie, err := r.Cookie(noticeCookie); err == nil && !fromHTMX(r) {
		views.FrameOf(r.Context()).Notice, _ = url.QueryUnescape(cookie.Value)
		setCookie(w, r, noticeCookie, "", -1)
	}
	// So that a visit to the users or the audit log does not lead from staging into production.
	if frame := views.FrameOf(r.Context()); frame.Cluster != nil && len(frame.Clusters) > 1 && !fromHTMX(r) && strings.Contains(r.Header.Get("Accept"), "text/html") {
		setCookie(w, r, clusterCookie, frame.Cluster.Name, 0)
	}
	var body bytes.Buffer
	if err := view.Render(r.Context(), &body); err != nil {
		return err
	}
	send(w, "text/html; charset=utf-8", status, body.Bytes())
	return nil
}

func send(w http.ResponseWriter, contentType string, status int, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // nobody is left to tell
}

// redirect sends the browser to an address from views.URL or its kin. The next
// page shows the notice, if there is one.
func redirect(w http.ResponseWriter, r *http.Request, to, notice string) error {
	if notice != "" {
		setCookie(w, r, noticeCookie, notice, 30)
	}
	if fromHTMX(r) {
		w.Header().Set("HX-Redirect", to)
		w.WriteHeader(http.StatusNoContent)
	} else {
		http.Redirect(w, r, to, http.StatusSeeOther)
	}
	return nil
}

func setCookie(w http.ResponseWriter, r *http.Request, name, text string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: url.QueryEscape(text), Path: views.URL(r.Context(), "/"), MaxAge: seconds,
		HttpOnly: true, Secure: r.URL.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}
