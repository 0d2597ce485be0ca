package tail

import (
	"bufio"
	"io"
	"sync"
	"time"
)

// output gathers lines for a moment, since a write for each would cost more than all else.
type output struct {
	mu     sync.Mutex
	lines  *bufio.Writer
	failed func(error)
}

func newOutput(w io.Writer, failed func(error)) *output {
	return &output{lines: bufio.NewWriterSize(w, 64<<10), failed: failed}
}

func (o *output) print(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lines.Buffered() == 0 {
		time.AfterFunc(2*time.Millisecond, func() { _ = o.flush() })
	}
	if _, err := o.lines.Write(line); err != nil {
		o.failed(err)
	}
}

func (o *output) flush() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	err := o.lines.Flush()
	if err != nil {
		o.failed(err)
	}
	return err
}
