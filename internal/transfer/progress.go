package transfer

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress shows on standard error how far each step of a command has come: as
// a bar on a terminal, and as a line now and then in a job's log.
type progress struct {
	mu      sync.Mutex
	step    string
	bar     *progressbar.ProgressBar
	printed time.Time
}

// show takes a total of 0 or less for one that is unknown.
func (p *progress) show(step string, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if step != p.step {
		p.clear()
		if p.step, p.printed = step, (time.Time{}); isTerminal(os.Stderr) {
			p.bar = progressbar.NewOptions64(100, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(step),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
		}
	}
	var percent int64
	if total > 0 {
		percent = min(100*done/total, 99) // the step is over when the next begins
	}
	switch {
	case p.bar != nil:
		_ = p.bar.Set64(percent)
	case p.printed.IsZero():
		p.printed = time.Now()
		fmt.Fprintf(os.Stderr, "%s…\n", step)
	case total > 0 && time.Since(p.printed) > 5*time.Second:
		p.printed = time.Now()
		fmt.Fprintf(os.Stderr, "%s: %d%%\n", step, percent)
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// end makes room for what the command prints next.
func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
	p.bar = nil
}

// meter tells a function of the bytes that are written to it.
type meter func(data []byte)

func (m meter) Write(data []byte) (int, error) {
	m(data)
	return len(data), nil
}

// bytesOf returns a writer that shows a step's progress by the bytes it gets.
func (p *progress) bytesOf(step string, total int64) io.Writer {
	var done int64
	return meter(func(data []byte) {
		done += int64(len(data))
		p.show(step, done, total)
	})
}

func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}
