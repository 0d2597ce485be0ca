package kafka

import (
	"io"
	"net"
	"sync"
)

// Relayed is the name of a listener whose connections pass through the test,
// so that [Node.Cut] can break them. Ask for it in [Options.Listeners].
const Relayed = "RELAYED"

// relay passes connections on to one address.
type relay struct {
	net.Listener
	open sync.Map // of net.Conn
}

func startRelay(to string) (*relay, error) {
	listener, err := net.Listen("tcp", FreeAddr())
	if err != nil {
		return nil, err
	}
	r := &relay{Listener: listener}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.pass(client, to)
		}
	}()
	return r, nil
}

func (r *relay) pass(client net.Conn, to string) {
	defer func() { _ = client.Close() }()
	broker, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	r.open.Store(client, nil)
	defer r.open.Delete(client)
	go func() {
		_, _ = io.Copy(broker, client) // either side may hang up at any time
		_ = broker.Close()
	}()
	_, _ = io.Copy(client, broker)
}

// Cut breaks the connections to the node's [Relayed] listener, with whatever
// is in flight on them, and counts them.
func (n *Node) Cut() (cut int) {
	for client := range n.relay.open.Range {
		_ = client.(net.Conn).Close()
		cut++
	}
	return cut
}
