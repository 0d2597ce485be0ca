package kafkacore

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

const (
	tailWait = 500 * time.Millisecond
	// tailHeartbeat is how often a quiet lane hears that it is still at the end.
	tailHeartbeat = 2 * time.Second
	// joinGrace lets a busy poll return by itself, since cutting it costs a connection.
	joinGrace = 10 * time.Millisecond
)

// tails holds one long poll for each broker, shared by all lanes that are at
// the end of their logs. A tail handles only the plain case, new records for a
// reader that has room. For anything else it sends the lane back to fetching alone.
type tails struct {
	mu     sync.Mutex
	byAddr map[string]*tail
}

type tail struct {
	members   map[*lane]*member
	interrupt context.CancelFunc // ends the poll in flight
}

type member struct {
	polled bool // the request in flight asks for this lane's partitions
	heard  time.Time
	left   chan []stretch
}

// tail serves the lane until it must fetch for itself, and returns what it could not deliver.
func (c *Cluster) tail(ctx context.Context, l *lane) []stretch {
	m := &member{heard: time.Now(), left: make(chan []stretch, 1)}
	c.tails.mu.Lock()
	t := c.tails.byAddr[l.addr]
	if t == nil {
		t = &tail{members: map[*lane]*member{}, interrupt: func() {}}
		if !c.spawn(func() { c.poll(l.addr, t) }) {
			c.tails.mu.Unlock()
			return nil
		}
		if c.tails.byAddr == nil {
			c.tails.byAddr = map[string]*tail{}
		}
		c.tails.byAddr[l.addr] = t
	}
	t.members[l] = m
	defer time.AfterFunc(joinGrace, t.interrupt).Stop()
	c.tails.mu.Unlock()

	select {
	case rest := <-m.left:
		return rest
	case <-ctx.Done():
		c.tails.mu.Lock()
		defer c.tails.mu.Unlock()
		delete(t.members, l)
		return nil
	}
}

func (c *Cluster) poll(addr string, t *tail) {
	c.tails.mu.Lock()
	defer c.tails.mu.Unlock()
	for len(t.members) > 0 {
		request := t.request()
		ctx, interrupt := context.WithTimeout(context.Background(), tailWait+askTimeout)
		t.interrupt = interrupt
		c.tails.mu.Unlock()
		asked := time.Now()
		response, err := c.fetch(ctx, addr, request)
		interrupted := err != nil && ctx.Err() == context.Canceled
		interrupt()
		c.tails.mu.Lock()
		for l, m := range t.members {
			if !m.polled || interrupted {
				continue
			}
			var rest []stretch
			stays := false
			if err == nil {
				rest, stays = m.serve(l, response, asked)
			}
			if !stays {
				delete(t.members, l)
				m.left <- rest
			}
		}
	}
	delete(c.tails.byAddr, addr)
}

// request asks for each partition once, from where its hindmost reader stands.
func (t *tail) request() *sarama.FetchRequest {
	type place struct {
		topic     string
		partition int32
	}
	request, lowest := newFetchRequest(tailWait), map[place]int64{}
	for l, m := range t.members {
		m.polled = true
		for _, c := range l.cursors {
			if offset, asked := lowest[place{l.topic, c.ID}]; !asked || c.next < offset {
				lowest[place{l.topic, c.ID}] = c.next
				request.AddBlock(l.topic, c.ID, c.next, fetchBytes, c.epoch)
			}
		}
	}
	return request
}

func (m *member) serve(l *lane, response *sarama.FetchResponse, asked time.Time) (rest []stretch, stays bool) {
	heartbeat := asked.Sub(m.heard) >= tailHeartbeat
	if heartbeat {
		m.heard = asked
	}
	var news []stretch
	stays = true
	for _, c := range l.cursors {
		start := c.start
		s, err := c.advance(l.topic, response, asked)
		stays = stays && err == nil && !c.behind()
		if err == nil && (heartbeat || s.next > s.from || s.start > start) {
			news = append(news, s)
		}
	}
	if !stays || slices.ContainsFunc(l.cursors, (*cursor).done) {
		return news, false
	}
	if len(news) > 0 {
		select {
		case l.out <- delivery{stretches: news}:
		default:
			return news, false
		}
	}
	return nil, true
}
