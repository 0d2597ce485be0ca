// Package tail follows a record stream as a client, on r3labs' SSE client.
package tail

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/r3labs/sse/v2"
)

const (
	maxEventBytes = 1 << 30          // in place of the client's 64 KB
	silenceLimit  = 45 * time.Second // three heartbeats
)

// Options say which stream to follow.
type Options struct {
	URL    string
	Token  string
	LastID string
	// UntilReady ends at the first ready event.
	UntilReady bool
}

// Print writes each event but bookmarks as a line of JSON: its data, with its
// name as "event". It reconnects where it left off, until ctx ends or the
// server refuses for good.
func Print(ctx context.Context, w io.Writer, options Options) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	client := sse.NewClient(options.URL, sse.ClientMaxBufferSize(maxEventBytes))
	client.ReconnectStrategy = once{} // it would not reconnect after a clean end, so the loop below does it all
	client.LastEventID.Store([]byte(options.LastID))
	if options.Token != "" {
		client.Headers["Authorization"] = "Bearer " + options.Token
	}
	connected, delay := false, time.Second
	client.ResponseValidator = func(_ *sse.Client, response *http.Response) error {
		if response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
			connected, response.Body = true, newWholeEvents(response.Body)
			return nil
		}
		err := refusal(response)
		// Only the console refuses for good. Some proxies answer 404 while it is away.
		if response.Header.Get("Content-Type") == "application/problem+json" && response.StatusCode < 500 && response.StatusCode != http.StatusTooManyRequests {
			stop(err)
		}
		return err
	}

	out := newOutput(w, stop)
	var line, printed []byte // the client's own id runs ahead of what is printed
	handle := func(event *sse.Event) {
		if len(event.Retry) > 0 {
			millis, _ := strconv.Atoi(string(event.Retry)) // the console sends digits
			delay = time.Duration(millis) * time.Millisecond
		}
		name := string(event.Event)
		if ctx.Err() != nil || name == "bookmark" || len(event.Data) < 2 {
			return
		}
		if line = append(strconv.AppendQuote(append(line[:0], `{"event":`...), name), ','); len(event.Data) == len("{}") {
			line = line[:len(line)-1]
		}
		line = append(append(line, event.Data[1:]...), '\n')
		out.print(line)
		if printed = event.ID; name == "put" {
			return
		}
		var end struct {
			Detail string
			Retry  bool
		}
		if name == "end" && json.Unmarshal(event.Data, &end) == nil && !end.Retry {
			stop(errors.New(end.Detail))
		} else if name == "ready" && options.UntilReady {
			stop(nil)
		}
	}
	for ctx.Err() == nil {
		err := client.SubscribeRawWithContext(ctx, handle)
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err // its URL may hold a token
		}
		if ctx.Err() != nil {
			break
		}
		if !connected {
			return fmt.Errorf("cannot open the stream: %w", err)
		}
		slog.Info("the stream broke off; reconnecting", "error", err)
		select {
		case <-ctx.Done():
		case <-time.After(delay + rand.N(delay/2+1)):
		}
	}
	if err := out.flush(); err != nil {
		return err
	}
	if len(printed) > 0 {
		slog.Info("stopped; this id goes on from here", "last-event-id", string(printed))
	}
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// once is a backoff policy that never retries.
type once struct{}

func (once) NextBackOff() time.Duration { return -1 }
func (once) Reset()                     {}

func refusal(response *http.Response) error {
	defer func() { _ = response.Body.Close() }()
	problem := struct{ Detail string }{"this is not a record stream"}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&problem) // a proxy's page has no detail
	return fmt.Errorf("%s: %s", response.Status, problem.Detail)
}

// wholeEvents reads one event at a time and drops one that was cut off, which
// the client would pass on.
type wholeEvents struct {
	io.Closer
	lines *bufio.Reader
	event bytes.Buffer
}

func newWholeEvents(body io.ReadCloser) *wholeEvents {
	return &wholeEvents{Closer: body, lines: bufio.NewReaderSize(watched{body}, 64<<10)}
}

// watched closes a connection that has fallen silent.
type watched struct{ io.ReadCloser }

func (w watched) Read(p []byte) (int, error) {
	defer time.AfterFunc(silenceLimit, func() { _ = w.Close() }).Stop()
	return w.ReadCloser.Read(p)
}

func (w *wholeEvents) Read(p []byte) (int, error) {
	if w.event.Len() == 0 {
		for !bytes.HasSuffix(w.event.Bytes(), []byte("\n\n")) {
			line, err := w.lines.ReadSlice('\n')
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				w.event.Reset()
				return 0, err
			}
			w.event.Write(line)
		}
	}
	return w.event.Read(p)
}
