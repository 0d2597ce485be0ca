package worker

import (
	"container/heap"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// maxWindowBytes bounds the unfinished records that one partition holds.
const maxWindowBytes = 16 << 20

type task struct {
	record    kafkacore.Record // only its Offset is kept once done
	lane      lane
	successor *task // the lane's next record, which waits for this one
	taken     bool
	done      bool
}

// lane names a run of records that must be handled in order.
type lane struct {
	key     string
	keyless bool
}

// window holds one partition's records from the oldest unfinished one on, and
// knows which of them may start. It belongs to one goroutine.
type window struct {
	limit            int
	unorderedKeyless bool
	inherited        checkpoint // what the partition's last owner finished

	tasks []*task // by offset
	next  int64   // the offset after the last one read
	bytes int
	ready taskHeap
	tails map[lane]*task
}

func newWindow(from checkpoint, o Options) *window {
	return &window{limit: o.Window, unorderedKeyless: o.UnorderedKeyless, inherited: from, next: from.offset, tails: map[lane]*task{}}
}

func (w *window) full() bool { return len(w.tasks) >= w.limit || w.bytes >= maxWindowBytes }

func (w *window) add(r kafkacore.Record) {
	w.next = r.Offset + 1
	if w.inherited.has(r.Offset) {
		w.tasks = append(w.tasks, &task{record: kafkacore.Record{Offset: r.Offset}, done: true})
		w.slide()
		return
	}
	t := &task{record: r, lane: lane{string(r.Key), r.Key == nil}}
	w.tasks = append(w.tasks, t)
	w.bytes += r.Size()
	if tail := w.tails[t.lane]; tail != nil {
		tail.successor = t
	} else {
		heap.Push(&w.ready, t)
	}
	if !t.lane.keyless || !w.unorderedKeyless {
		w.tails[t.lane] = t
	}
}

// take removes the n oldest records that may start together. They must be
// finished in the order given.
func (w *window) take(n int) (batch []*task) {
	var behind taskHeap // records that wait only for others of this batch
	for len(batch) < n && len(w.ready)+len(behind) > 0 {
		from := &w.ready
		if len(w.ready) == 0 || len(behind) > 0 && behind[0].record.Offset < w.ready[0].record.Offset {
			from = &behind
		}
		t := heap.Pop(from).(*task)
		t.taken = true
		if batch = append(batch, t); t.successor != nil && len(batch) < n {
			heap.Push(&behind, t.successor)
		}
	}
	return batch
}

func (w *window) finish(t *task) {
	if t.successor == nil {
		delete(w.tails, t.lane)
	} else if !t.successor.taken {
		heap.Push(&w.ready, t.successor)
	}
	w.bytes -= t.record.Size()
	*t = task{record: kafkacore.Record{Offset: t.record.Offset}, done: true}
	w.slide()
}

func (w *window) slide() {
	for len(w.tasks) > 0 && w.tasks[0].done {
		w.tasks = w.tasks[1:]
	}
}

func (w *window) checkpoint() checkpoint {
	c := checkpoint{offset: w.next}
	if len(w.tasks) > 0 {
		c.offset = w.tasks[0].record.Offset
	}
	for _, t := range w.tasks {
		if t.done {
			c.set(t.record.Offset)
		}
	}
	for unread := w.next; unread < w.inherited.offset+int64(8*len(w.inherited.done)); unread++ {
		if w.inherited.has(unread) {
			c.set(unread)
		}
	}
	return c
}

// taskHeap yields the lowest offset first, so that the commit point keeps moving.
type taskHeap []*task

func (h taskHeap) Len() int           { return len(h) }
func (h taskHeap) Less(i, j int) bool { return h[i].record.Offset < h[j].record.Offset }
func (h taskHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *taskHeap) Push(t any)        { *h = append(*h, t.(*task)) }

func (h *taskHeap) Pop() any {
	t := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return t
}
