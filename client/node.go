package client

import (
	"errors"

	"github.com/zkdocent/docent/internal/owned"
)

// A Node is an ephemeral node that one session owns. Whoever gets one must call
// Release or Abandon, also after it is lost. It is safe for concurrent use.
//
// A Node is sure to be lost only when its session ends. To exclude others with it, make
// it a hold with recipes.NewHold, which loses it before anyone else can have its place.
type Node owned.Node

func (n *Node) inner() *owned.Node { return (*owned.Node)(n) }

// Path returns the node's path.
func (n *Node) Path() string { return n.inner().Path() }

// Czxid returns the transaction that created the node. It is greater than that of every earlier node
// at its path, and of every earlier ticket in its line, which makes it a fencing token. Nodes that a
// client creates at the same time at different paths can have the same one.
func (n *Node) Czxid() int64 { return n.inner().Czxid() }

// Session returns the session that owns the node.
func (n *Node) Session() *Session { return sessionOf(n.inner().Session()) }

// Done is closed when the node is lost or released.
func (n *Node) Done() <-chan struct{} { return n.inner().Done() }

// Err is nil until the node ends, and then is [ErrReleased] or matches
// [ErrLost]. It reads the clock, so it is right straight after a pause.
func (n *Node) Err() error { return n.inner().Err() }

// OnLoss calls f when the node is lost, or at once if it has been. A release
// does not call it. It runs on whichever goroutine notices the loss, which may be the one
// that reads the connection, so it must not block: it is meant for a context's cancel.
func (n *Node) OnLoss(f func(cause error)) (stop func()) { return n.inner().OnLoss(f) }

// Release deletes the node. It waits half a second at most; if the server has
// not answered by then, the deletion goes on in the background for as long as
// the session lasts.
//
// It returns an error that matches [ErrLost] if the node had been lost, or the
// server's refusal if it lacks permission. A second call does nothing.
func (n *Node) Release() error {
	err := n.inner().Release()
	if errors.Is(err, ErrLost) {
		return err
	}
	return opError("release", n.Path(), err)
}

// Abandon is Release with no wait at all.
func (n *Node) Abandon() { n.inner().Abandon() }
