package tail_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidemark-kafka/tidemark/internal/tail"
)

func TestPrintSurvivesCutsCleanEndsAndLargeEvents(t *testing.T) {
	large := strings.Repeat("x", 200_000)
	answers := map[string]string{
		"":  "retry: 1\nevent: put\ndata: {\"key\":\"a\"}\nid: 1\n\nevent: put\ndata: {\"key\":\"cut off\"}\nid: 9",
		"1": "event: put\ndata: {\"key\":\"" + large + "\"}\n\nevent: bookmark\ndata: {}\nid: 2\n\n",
		"2": "event: ready\ndata: {}\n\nevent: end\ndata: {\"detail\":\"revoked\",\"retry\":false}\n\n",
	}
	var away atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[r.Header.Get("Last-Event-ID")]
		if !ok || r.Header.Get("Last-Event-ID") == "2" && !away.Swap(true) { // a proxy's answer
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()

	var out strings.Builder
	err := tail.Print(t.Context(), &out, tail.Options{URL: server.URL})
	want := `{"event":"put","key":"a"}
{"event":"put","key":"LARGE"}
{"event":"ready"}
{"event":"end","detail":"revoked","retry":false}
`
	if got := strings.Replace(out.String(), large, "LARGE", 1); got != want || err == nil || err.Error() != "revoked" {
		t.Errorf("printed %.400s and returned %v", got, err)
	}
}
