package kafkacore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/IBM/sarama"
)

const (
	maxIdlePerBroker = 8
	// askTimeout bounds a small request, so that a frozen broker holds up nobody for long.
	askTimeout = 5 * time.Second
)

// connection is a sarama Broker whose socket we hold. A Broker serves one call
// at a time and takes no context, so closing the socket is how a call is cancelled.
type connection struct {
	broker *sarama.Broker
	life   context.Context
	cut    context.CancelFunc
	conf   *sarama.Config
}

func (c *Cluster) dial(addr string) (*connection, error) {
	conn := &connection{broker: sarama.NewBroker(addr), conf: c.sarama}
	conn.life, conn.cut = context.WithCancel(c.life)
	conf := c.SaramaConfig()
	conf.Net.Proxy.Enable, conf.Net.Proxy.Dialer = true, conn
	return conn, conn.broker.Open(conf)
}

// Dial is called by sarama.
func (conn *connection) Dial(network, addr string) (socket net.Conn, err error) {
	settings := conn.conf.Net
	if settings.Proxy.Enable {
		socket, err = settings.Proxy.Dialer.Dial(network, addr)
	} else {
		dialer := net.Dialer{Timeout: settings.DialTimeout, KeepAlive: settings.KeepAlive, LocalAddr: settings.LocalAddr}
		socket, err = dialer.DialContext(conn.life, network, addr)
	}
	if err == nil {
		context.AfterFunc(conn.life, func() { _ = socket.Close() })
	}
	return socket, err
}

func (conn *connection) close() {
	conn.cut()
	_ = conn.broker.Close() // fails only when it is closed already
}

// call sends one request to the broker at addr, on a connection that nobody
// else is using, and gives up when ctx ends. send is a method of sarama.Broker:
//
//	call(ctx, c, addr, (*sarama.Broker).Fetch, request)
//
// A pooled connection that the broker has closed meanwhile is replaced, and
// the request sent again.
func call[Q, R any](ctx context.Context, c *Cluster, addr string, send func(*sarama.Broker, Q) (R, error), request Q) (response R, err error) {
	for ctx.Err() == nil && c.life.Err() == nil {
		conn, reused := c.takeIdle(addr)
		if !reused {
			if conn, err = c.dial(addr); err != nil {
				return response, err
			}
		}
		keep := context.AfterFunc(ctx, conn.close) // cutting the socket would not end a wait for a quota
		if _, err = conn.broker.Connected(); err == nil {
			response, err = send(conn.broker, request)
		}
		if keep() && err == nil {
			if muted := throttleOf(response); muted > 0 { // which must not hold up other requests
				time.AfterFunc(muted, func() { c.putIdle(addr, conn) })
			} else {
				c.putIdle(addr, conn)
			}
			return response, nil
		}
		conn.close()
		if err == nil {
			return response, nil
		}
		if !reused && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
			err = fmt.Errorf("%w (it hung up: it is stopping, or wants other TLS or SASL settings)", err)
		}
		if stale := reused && hungUp(err); !stale && ctx.Err() == nil && c.life.Err() == nil {
			return response, classify(fmt.Errorf("broker %s: %w", addr, err))
		}
	}
	if c.life.Err() != nil {
		return response, ErrClosed
	}
	return response, classify(fmt.Errorf("broker %s: %w", addr, ctx.Err()))
}

// throttleOf returns how long a broker mutes the connection after a response, for a quota on bytes.
func throttleOf(response any) time.Duration {
	switch r := response.(type) {
	case *sarama.ProduceResponse:
		return r.ThrottleTime
	case *sarama.FetchResponse:
		return r.ThrottleTime
	}
	return 0
}

func hungUp(err error) bool {
	socketErr, ok := errors.AsType[*net.OpError](err)
	return errors.Is(err, io.EOF) || ok && !socketErr.Timeout()
}

// ask is call with a deadline that suits a small request.
func ask[Q, R any](ctx context.Context, c *Cluster, addr string, send func(*sarama.Broker, Q) (R, error), request Q) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return call(ctx, c, addr, send, request)
}

func (c *Cluster) takeIdle(addr string) (*connection, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	idle := c.idle[addr]
	if len(idle) == 0 {
		return nil, false
	}
	c.idle[addr] = idle[:len(idle)-1]
	return idle[len(idle)-1], true
}

func (c *Cluster) putIdle(addr string, conn *connection) {
	c.mu.Lock()
	room := c.life.Err() == nil && len(c.idle[addr]) < maxIdlePerBroker
	if room {
		c.idle[addr] = append(c.idle[addr], conn)
	}
	c.mu.Unlock()
	if !room {
		conn.close()
	}
}
