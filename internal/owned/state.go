package owned

import (
	"fmt"

	"github.com/zkdocent/docent/internal/errs"
)

// A state is where a Node is in its life.
type state uint8

const (
	// creating: its path is reserved, and no user has it yet.
	creating state = iota

	// In the next three states the node stands, as far as its user knows: Err is nil.

	// live: it exists.
	live
	// releasing: a transaction that would delete it is on its way.
	releasing
	// missing: it was found gone during that transaction, whose outcome will say
	// whether it was released or someone else deleted it.
	missing

	// In the rest, Err says how it ended. It matches ErrLost in the next two.

	// lost: its user must stop, but it may still exist. It stays until it is
	// released, so that nobody else starts while the user's work winds down.
	lost
	// deleted: it is lost because someone else deleted it, so its path is free.
	deleted
	// deleting: it has been released, and the client deletes it in the background.
	deleting
	// gone: nothing is left to do.
	gone
)

// An event is something that happens to a Node.
type event uint8

const (
	created          event = iota // the server has created it
	removed                       // it was never created, or the client has finished deleting it
	invalidated                   // it can no longer be relied on, as when the lease lapses
	foundDeleted                  // a reply or a watch shows that it no longer exists
	released                      // its user lets it go
	releaseSent                   // a transaction with a ReleaseOp is about to be sent
	releaseRefused                // that transaction was not applied
	releaseCommitted              // that transaction was applied
)

// transitions says which state follows which. An event that is not listed for a state
// changes nothing. No path leads from an ended state back to a standing one.
var transitions = map[state]map[event]state{
	creating:  {created: live, released: deleting, removed: gone}, // released: it exists, and nobody is there to take it
	live:      {invalidated: lost, foundDeleted: deleted, released: deleting, releaseSent: releasing},
	releasing: {invalidated: lost, foundDeleted: missing, released: deleting, releaseRefused: live, releaseCommitted: gone},
	missing:   {invalidated: lost, released: deleting, releaseRefused: deleted, releaseCommitted: gone},
	lost:      {released: deleting, releaseCommitted: gone},
	deleted:   {released: gone},
	deleting:  {removed: gone},
}

func (s state) stands() bool { return s == live || s == releasing || s == missing }

// step moves the node to the state that follows on e, and does all that comes with
// the new state. It is the only function that changes n.state and n.err. It needs the
// registry's mutex. If the node is now lost, the caller must announce the result once it
// has unlocked. So listeners hear of a loss a moment after Err shows it, and whoever must
// be sure, such as a hold, asks Err.
//
// The reason is why the node is invalidated, and is nil with every other event.
func (n *Node) step(e event, reason error) (news []loss) {
	r, from := n.registry, n.state
	to, moves := transitions[from][e]
	if !moves {
		return nil
	}
	n.state = to
	if n.changed != nil {
		close(n.changed)
		n.changed = nil
	}

	if from.stands() && !to.stands() {
		switch to {
		case lost:
			n.err = n.lostError(reason)
		case deleted:
			n.err = n.lostError(errs.ErrNodeDeleted)
		default:
			n.err = errs.ErrReleased
		}
		if to == lost || to == deleted {
			news = []loss{{n.err, n.term != 0, n.listeners}}
		}
		n.listeners = nil
		close(n.ended)
		delete(r.renewed, n)
		delete(r.secured, n)
		n.stopWatching()
	}
	if (to == deleted || to == gone) && r.nodes[n.path] == n { // The path may have a new node by now.
		delete(r.nodes, n.path)
	}
	if to == gone && n.receipt != nil {
		n.receipt.nodes.Add(-1)
	}
	return news
}

// apply is step for a caller that does not have the mutex. It returns the state
// that the node was in.
func (n *Node) apply(e event, reason error) (from state) {
	r := n.registry
	r.mu.Lock()
	from = n.state
	news := n.step(e, reason)
	r.mu.Unlock()
	r.announce(news)
	return from
}

// nextChange returns a channel that is closed when the state changes. It needs the
// registry's mutex.
func (n *Node) nextChange() <-chan struct{} {
	if n.changed == nil {
		n.changed = make(chan struct{})
	}
	return n.changed
}

func (n *Node) lostError(reason error) error {
	return fmt.Errorf("%w at %q: %w", errs.ErrLost, n.path, reason)
}
