package client

import (
	"errors"
	"slices"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
)

// releaseWait is how long Release waits for the server.
const releaseWait = 500 * time.Millisecond

// Release deletes the node. It waits half a second at most; if the server has
// not answered by then, the deletion goes on in the background for as long as
// the session lasts.
//
// It returns an error that matches [ErrLost] if the node had been lost, or the
// server's refusal if it lacks permission. A second call does nothing.
func (n *Node) Release() error {
	lost := n.Err()
	verdict := n.startRemoval()
	if verdict == nil {
		return nil
	}
	var err error
	select {
	case err = <-verdict:
	case <-time.After(releaseWait):
	}
	switch {
	case lost != nil:
		return lost
	case errors.Is(err, ErrNoNode):
		return n.lostError(ErrNodeDeleted)
	default:
		return opError("release", n.Path(), err)
	}
}

// Abandon is Release with no wait at all.
func (n *Node) Abandon() { n.startRemoval() }

// startRemoval returns a channel for the server's first word on the deletion,
// which is nil if there will be none soon. A second call returns no channel.
func (n *Node) startRemoval() <-chan error {
	s := n.session
	s.mu.Lock()
	again, deleted := n.released, errors.Is(n.err, ErrNodeDeleted)
	n.released = true
	if n.err == nil {
		n.end(ErrReleased)
	}
	s.mu.Unlock()
	if again {
		return nil
	}

	verdict := make(chan error, 1)
	first := func() error { return ErrConnectionLost }
	if l := s.client.link.Load(); l.session == s && !deleted {
		first = n.startDelete(l.conn)
	}
	if deleted || !s.spawn(func() { n.remove(first, verdict) }) {
		s.forget(n)
		verdict <- nil
	}
	return verdict
}

// startDelete sends a request before it returns, so that the caller's next call
// finds a ticket gone. The function that it returns sees the deletion through.
func (n *Node) startDelete(conn *wire.Conn) func() error {
	ctx := n.session.life
	if n.unique {
		call := conn.Send(deleteRequest(n.path, AnyVersion))
		return func() error {
			_, err := call.Wait(ctx)
			return err
		}
	}
	look := wire.Request{Op: wire.Exists, Path: n.path}
	seen := conn.Send(look)
	return func() error {
		// The proofs keep the deletion off a node that takes this one's place after
		// the look. One that fails although the node is still there is left out.
		for proofs := n.releaseProofs(); ; seen = conn.Send(look) {
			reply, err := seen.Wait(ctx)
			if err != nil {
				return err
			}
			if reply.Stat.Czxid != n.czxid { // the path is someone else's by now
				return ErrNoNode
			}
			req := deleteRequest(n.path, reply.Stat.Version)
			if len(proofs) > 0 {
				req = wire.Request{Op: wire.Multi, Ops: append(slices.Clip(proofs), req)}
			}
			_, err = conn.Send(req).Wait(ctx)
			var failure *wire.MultiError
			if errors.As(err, &failure) && failure.Index < len(proofs) {
				proofs = slices.Delete(proofs, failure.Index, failure.Index+1)
			} else if !errors.Is(err, ErrBadVersion) {
				return err
			}
		}
	}
}

// remove does not give up while the session lasts.
func (n *Node) remove(first func() error, verdict chan<- error) {
	s := n.session
	err := repeatable(first())
	gone := errs.Ignore(err, ErrNoNode) == nil
	if gone {
		s.forget(n)
	}
	if transient(err) || s.ended() != nil {
		err = nil
	}
	if verdict <- err; gone {
		return
	}
	defer s.forget(n)
	schedule := s.client.config.retry.Start(s.life)
	for warned := false; ; warned = true {
		err := s.retry(s.life, func(l *link) error { return repeatable(n.startDelete(l.conn)()) })
		if errs.Ignore(err, ErrNoNode) == nil || s.ended() != nil {
			return
		}
		if !warned {
			s.client.Logger().Warn("cannot delete a released ZooKeeper node; still trying", "path", n.Path(), "error", err)
		}
		schedule.Wait(s.life)
	}
}
