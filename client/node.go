package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/internal/wire"
)

// watchDelay spares a short hold the request that watches its node, and is well
// within the second in which a deletion must be noticed.
const watchDelay = 200 * time.Millisecond

// A Node is an ephemeral node that one session owns. Whoever gets one must call
// Release or Abandon, also after it is lost. It is safe for concurrent use.
type Node struct {
	session *Session
	unique  bool // no other node can ever have its path
	size    int  // what it adds to session.nodeBytes
	ended   chan struct{}

	// Fixed once it has been created, under session.mu.
	path   string // the server's
	czxid  int64
	anchor *Receipt // if it came from CreateNodeOp, and then:
	fences []wire.Request

	// Guarded by session.mu.
	err        error
	streak     *streak
	released   bool
	leaving    int           // transactions in flight that would release it
	missed     bool          // it was found deleted during one
	rivals     chan struct{} // wakes those who wait for its path
	listeners  map[*func(error)]struct{}
	watchTimer *time.Timer
	watch      *wire.Watch
}

// Path returns the node's path.
func (n *Node) Path() string { return n.session.client.root.strip(n.path) }

// Czxid returns the transaction that created the node. It is greater than that
// of every node created before, which makes it a fencing token.
func (n *Node) Czxid() int64 { return n.czxid }

// Session returns the session that owns the node.
func (n *Node) Session() *Session { return n.session }

// Done is closed when the node is lost or released.
func (n *Node) Done() <-chan struct{} { return n.ended }

// Err is nil until the node ends, and then is [ErrReleased] or matches
// [ErrLost]. It reads the clock, so it is right straight after a pause.
func (n *Node) Err() error {
	s := n.session
	s.mu.Lock()
	err, lapsed := n.err, s.lease.nodes[n] && s.lease.left() <= 0
	s.mu.Unlock()
	if !lapsed {
		return err
	}
	s.lose(ErrLeaseLapsed, n)
	return n.Err()
}

// Secure waits until the session is sure to outlive the next third of its
// timeout, and keeps it so. From then on the node is lost before the server can
// expire it, and within a second if someone deletes it. Until then, only the
// end of the session is sure to be noticed.
func (n *Node) Secure(ctx context.Context) error {
	for {
		extended, err := n.trySecure()
		if extended == nil {
			return err
		}
		select {
		case <-extended:
		case <-n.ended:
		case <-ctx.Done():
			return opError("secure", n.Path(), n.session.interruption(ctx))
		}
	}
}

// trySecure returns a channel to wait on if the lease is too short.
func (n *Node) trySecure() (<-chan struct{}, error) {
	s := n.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if n.err != nil {
		return nil, n.err
	}
	enough := s.lease.left() >= s.lease.timeout/3
	s.lease.add(n, enough)
	if !enough {
		return s.lease.extended, nil
	}
	if n.watchTimer == nil {
		n.watchTimer = time.AfterFunc(watchDelay, n.rewatch)
	}
	return nil, nil
}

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

func (n *Node) check() wire.Request {
	return wire.Request{Op: wire.Check, Path: n.path, Version: AnyVersion}
}

// guardErr is Err for a guarded write, to which a release is a loss too.
func (n *Node) guardErr() error {
	err := n.Err()
	if errors.Is(err, ErrReleased) {
		return n.lostError(err)
	}
	return err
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
