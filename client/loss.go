package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/internal/wire"
)

// rewatch looks at the node, and again each time that its watch fires.
func (n *Node) rewatch() {
	s := n.session
	if n.Err() != nil {
		return
	}
	s.spawn(func() {
		reply, err := s.roundTrip(s.life, wire.Request{Op: wire.Get, Path: n.path, Watch: true})
		if err == nil && reply.Stat.Czxid != n.czxid {
			err = ErrNoNode
		}
		s.mu.Lock()
		wanted := err == nil && n.err == nil
		if wanted {
			n.watch = reply.Watch
		}
		s.mu.Unlock()
		if !wanted {
			reply.Watch.Stop()
			n.failed(err)
			return
		}
		context.AfterFunc(reply.Watch.Fired(), func() {
			if reply.Watch.Deleted() {
				n.failed(ErrNoNode)
				return
			}
			n.rewatch()
		})
	})
}

// OnLoss calls f when the node is lost, or at once if it has been. A release
// does not call it. It is called before the session can end, on a goroutine of
// the client's, so it must not block: it is meant for a context's cancel.
func (n *Node) OnLoss(f func(cause error)) (stop func()) {
	s := n.session
	s.mu.Lock()
	err := n.err
	if err == nil {
		if n.listeners == nil {
			n.listeners = make(map[*func(error)]struct{})
		}
		n.listeners[&f] = struct{}{}
	}
	s.mu.Unlock()
	if errors.Is(err, ErrLost) {
		f(err)
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(n.listeners, &f)
	}
}

func (n *Node) lostError(reason error) error {
	return fmt.Errorf("%w %q: %w", ErrLost, n.Path(), reason)
}

// failed ends the node because a request about it has failed.
func (n *Node) failed(err error) {
	s := n.session
	if errors.Is(err, ErrNoNode) {
		err = ErrNodeDeleted
		s.mu.Lock()
		expected := n.leaving > 0 // the transaction's outcome will tell
		n.missed = true
		s.mu.Unlock()
		if expected {
			return
		}
	}
	s.lose(err, n)
}

// end needs session.mu. It returns the listeners, who are not told under it.
func (n *Node) end(err error) map[*func(error)]struct{} {
	n.err = err
	close(n.ended)
	delete(n.session.lease.nodes, n)
	if n.watchTimer != nil {
		n.watchTimer.Stop()
	}
	n.watch.Stop()
	listeners := n.listeners
	n.listeners = nil
	return listeners
}

// A loss is the end of a node, of which its listeners have yet to hear.
type loss struct {
	err       error
	secured   bool
	listeners map[*func(error)]struct{}
}

func (s *Session) lose(reason error, nodes ...*Node) {
	s.mu.Lock()
	losses := s.markLost(reason, nodes)
	s.mu.Unlock()
	s.announce(losses)
}

// markLost needs s.mu.
func (s *Session) markLost(reason error, nodes []*Node) (losses []loss) {
	for _, n := range nodes {
		if n.err == nil {
			err, secured := n.lostError(reason), s.lease.nodes[n]
			losses = append(losses, loss{err, secured, n.end(err)})
		}
	}
	return losses
}

// announce tells every listener before it logs, as a logger may be slow.
func (s *Session) announce(losses []loss) {
	var held []error
	for _, l := range losses {
		for listener := range l.listeners {
			(*listener)(l.err)
		}
		if l.secured && !errors.Is(l.err, ErrClosed) {
			held = append(held, l.err)
		}
	}
	if len(held) > 0 {
		s.client.Logger().Warn("ZooKeeper hold lost", "session", s, "count", len(held), "error", held[0])
	}
}
