package client

import (
	"context"
	"errors"
	"time"

	"github.com/zkdocent/docent/internal/chans"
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
	ended   chan struct{}
	proving chans.Slots // taken by a transaction that guards it, if it is replaceable

	// Fixed once it has been created, under session.mu.
	path   string // the server's
	czxid  int64
	anchor *Receipt // if it came from CreateNodeOp, and then:
	fences []wire.Request

	// Guarded by session.mu.
	err        error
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
