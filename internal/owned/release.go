package owned

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/internal/wire"
)

// releaseWait is how long Release waits for the server.
const releaseWait = 500 * time.Millisecond

// A company says whether a delete may share a request. One that does can be sent a second time, behind
// its caller's next call, so the delete of a caller who does not wait usually may not.
type company bool

const (
	alone  company = false
	shared company = true
)

// Release is Abandon, and waits a moment for the server's answer. The error matches
// ErrLost if the node had been lost, or is the server's refusal. A second call does
// nothing.
func (n *Node) Release() error {
	lost := n.Err()
	answer := n.startRemoval(shared)
	if answer == nil {
		return nil
	}
	var err error
	select {
	case err = <-answer:
	case <-time.After(releaseWait):
		n.deleteInOrder()
	}
	switch {
	case lost != nil:
		return lost
	case errors.Is(err, wire.ErrNoNode):
		return n.lostError(errs.ErrNodeDeleted)
	}
	return err
}

// deleteInOrder is for a caller that stops waiting for a shared delete. That one's group may yet fail, so
// this sends another, which goes ahead of the caller's next call. A ticket's name is never used again,
// so it does no harm to delete it twice.
func (n *Node) deleteInOrder() {
	if conn := n.registry.session.Conn(); conn != nil && n.naming != named {
		n.sendDelete(conn, alone) // The first delete is the one that is seen through.
	}
}

// Abandon ends the node, and deletes it in the background for as long as the session lasts.
func (n *Node) Abandon() { n.startRemoval(alone) }

// Discard is Abandon for a node that may outlast the caller's next request, so its delete can travel in a group.
func (n *Node) Discard() { n.startRemoval(shared) }

// AwaitRemoval waits until the deletion of a released node is over, or ctx ends.
func (n *Node) AwaitRemoval(ctx context.Context) {
	n.registry.mu.Lock()
	pending, changed := n.state == deleting, n.nextChange()
	n.registry.mu.Unlock()
	if pending {
		select {
		case <-changed: // The only state that can follow is gone.
		case <-ctx.Done():
		}
	}
}

// startRemoval returns a channel for the server's first answer, which gets nil if
// there will be none soon. It returns no channel if the node was released before.
func (n *Node) startRemoval(how company) <-chan error {
	r, answer := n.registry, make(chan error, 1)
	switch n.apply(released, nil) {
	case deleting, gone:
		return nil
	case deleted:
		answer <- nil
		return answer
	default:
	}
	if n.parent != nil {
		n.parent.removeLater(0)
	}
	// The first request goes out before this returns, so that the caller's next call
	// finds a ticket gone.
	finish := func() error { return wire.ErrConnectionLost }
	if conn := r.session.Conn(); conn != nil {
		finish = n.sendDelete(conn, how)
	}
	if !r.session.Go(func() { n.remove(finish, answer) }) { // The session has ended, and the server deletes the node with it.
		n.apply(removed, nil)
		answer <- nil
	}
	return answer
}

// remove finishes the first attempt at a deletion and reports on it. It then tries
// again until the node is gone or the session has ended.
func (n *Node) remove(finishFirst func() error, answer chan<- error) {
	r, ctx := n.registry, n.registry.session.Context()
	// When the session ends, the server deletes the node with it.
	ending := func() bool { return r.background.Interruption(ctx) != nil }
	over := func(err error) bool { return errs.Ignore(err, wire.ErrNoNode) == nil || ending() }

	err := wire.Repeatable(finishFirst())
	done := over(err)
	if done { // This comes before the answer, so that the caller can take the path again at once.
		n.apply(removed, nil)
	}
	if wire.Unserved.Covers(err) || ending() {
		err = nil
	}
	answer <- err
	if done {
		return
	}

	defer n.apply(removed, nil)
	for refusals := 0; ; refusals++ {
		err := r.background.Resending().Do(ctx, func(l *session.Link) error { return n.sendDelete(l.Conn, shared)() })
		if over(err) {
			return
		}
		if refusals == 0 {
			r.session.Config().Logger.Warn("cannot delete a released ZooKeeper node; still trying", "path", n.path, "error", err)
		}
		_ = r.background.Pause(ctx, refusals) // If the session has ended, the next try says so.
	}
}

// sendDelete sends the first request of a deletion. The function that it returns sees
// the deletion through on that connection.
func (n *Node) sendDelete(conn *wire.Conn, how company) (finish func() error) {
	ctx := n.registry.session.Context()
	if n.naming == named {
		look := sendAhead(conn, wire.Request{Op: wire.Exists, Path: n.path})
		return func() error { return n.deleteNamed(ctx, conn, look) }
	}
	req := deleteRequest(n.path, wire.AnyVersion)
	req.Shared = how == shared
	call := sendAhead(conn, req)
	return func() error {
		_, err := call.Wait(ctx)
		return err
	}
}

// deleteNamed must not delete a later node of the same name. So it looks first, and
// sends the deletion with checks that fail if the path changes hands after the look.
// A check that fails although the node is still there is left out of the next try.
func (n *Node) deleteNamed(ctx context.Context, conn *wire.Conn, look *wire.Call) error {
	checks := n.releaseChecks()
	for {
		reply, err := look.Wait(ctx)
		if err != nil {
			return err
		}
		if reply.Stat.Czxid != n.czxid {
			return wire.ErrNoNode
		}
		req := deleteRequest(n.path, reply.Stat.Version)
		if len(checks) > 0 {
			req = wire.Request{Op: wire.Multi, Ops: append(slices.Clip(checks), req)}
		}
		req.Shared = true
		_, err = sendAhead(conn, req).Wait(ctx)
		var failure *wire.MultiError
		if errors.As(err, &failure) && failure.Index < len(checks) {
			checks = slices.Delete(checks, failure.Index, failure.Index+1)
		} else if !errors.Is(err, wire.ErrBadVersion) {
			return err
		}
		look = sendAhead(conn, wire.Request{Op: wire.Exists, Path: n.path})
	}
}

// releaseChecks returns the steps that go with the deletion of a named node. Those of a
// hold prove that its session lives, or the deletion could land after an expiry and
// take the next holder's node.
func (n *Node) releaseChecks() []wire.Request {
	n.registry.mu.Lock()
	secured := n.term != 0
	n.registry.mu.Unlock()
	if n.receipt != nil || !secured {
		return n.fenceChecks()
	}
	probe := probeRequest(syntax.Parent(n.path), wire.Ephemeral)
	return []wire.Request{probe, deleteRequest(probe.Path, wire.AnyVersion)}
}

// sendAhead sends a request of a release ahead of the calls that wait for the connection,
// as other clients are waiting for it.
func sendAhead(conn *wire.Conn, req wire.Request) *wire.Call {
	req.Priority = wire.Ahead
	return conn.Send(req)
}

func deleteRequest(path string, version int32) wire.Request {
	return wire.Request{Op: wire.Delete, Path: path, Version: version}
}
