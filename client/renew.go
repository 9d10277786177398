package client

import (
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/internal/wire"
)

// nextRenewal returns any node that needs the lease, and when it is due.
func (s *Session) nextRenewal() (*Node, time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait := time.Until(s.lease.due())
	for n := range s.lease.nodes {
		return n, wait
	}
	return nil, wait
}

// keepLease renews the lease until conn ends or the client closes.
func (s *Session) keepLease(conn *wire.Conn) {
	// Two writes prove all that can be proved for now.
	const writesPerRenewal = 2
	for writes := 0; ; {
		var (
			ready  <-chan time.Time
			wanted <-chan struct{}
		)
		switch n, wait := s.nextRenewal(); {
		case wait > 0:
			ready = time.After(wait)
		case n == nil:
			wanted = s.lease.wanted
		case writes == writesPerRenewal:
			ready = time.After(s.Timeout() / 32)
		case conn.Err() == nil && s.client.life.Err() == nil:
			if s.renew(conn, n) {
				writes++
			}
			continue
		}
		writes = 0
		select {
		case <-ready:
		case <-wanted:
		case <-conn.Done():
			return
		case <-s.client.Done():
			return
		}
	}
}

// renew commits the cheapest write there is: a check. It checks one of the
// session's own nodes, as no other is sure to be readable. It reports false
// if that node was no good and another should be tried.
func (s *Session) renew(conn *wire.Conn, n *Node) bool {
	call := conn.Send(wire.Request{Op: wire.Multi, Ops: []wire.Request{n.check()}})
	patience := s.Timeout() / 8
	for wait := patience; ; wait = time.Until(conn.LastReply().Add(patience)) {
		if wait <= 0 { // try another server while there is time
			conn.Abort(fmt.Errorf("the server has committed no write for %v", patience))
			return true
		}
		select {
		case <-time.After(wait):
		case <-s.client.Done():
			return true
		case <-call.Done():
			_, err := call.Wait(s.life)
			if errors.Is(err, ErrNoNode) || errors.Is(err, ErrNoAuth) {
				n.failed(err)
				return false
			}
			return true
		}
	}
}
