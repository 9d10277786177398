package line

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/errs"
)

// strangerGrace is how long an incompatible latecomer gets to see its
// mistake and withdraw, as Docent's do, before it fails those who were first.
const strangerGrace = time.Second

// A waiter takes one ticket to the front of its line. It belongs to one goroutine.
//
// It looks at the line. If tickets are ahead, it waits for a change among the nearest, and looks
// again. When none is ahead, it checks that no other recipe is using the path, and has won.
type waiter struct {
	line    *Line
	session *client.Session // the ticket's; patient if the caller waits
	waits   bool            // if not, it fails with ErrHeld when anyone is ahead
	node    *client.Node
	own     znodes.Ticket

	firstListing *znodes.Listing // went out with the create; nil in a crowd, or if its reply was lost
	view         view            // the latest; zero before the first look
	watches      watchSet

	group      *group
	leaveGroup func()
	seat       seat // in the group's queue
}

func (w *waiter) withdraw() {
	w.node.Abandon()
	w.leaveGroup()
}

// isFree reports whether the listing that went out with the create shows nobody ahead.
func (w *waiter) isFree() bool {
	own, err := w.line.rule.OwnTicket(path.Base(w.node.Path()))
	if err != nil || w.firstListing == nil {
		return false
	}
	v, err := newView(w.firstListing, own)
	return err == nil && len(v.ahead) == 0
}

// awaitFront returns nil once the ticket is at the front. If time runs out while someone is ahead,
// the error also matches ErrHeld.
func (w *waiter) awaitFront(ctx context.Context) (err error) {
	w.own, err = w.line.rule.OwnTicket(path.Base(w.node.Path()))
	if err != nil {
		return err
	}
	w.seat.arrival = w.node.Czxid()
	err = w.advance(ctx)
	w.group.dequeue(&w.seat, w.view)
	w.watches.stopAll()
	if len(w.view.ahead) > 0 {
		return errs.OnTimeout(err, hold.ErrHeld)
	}
	return err
}

// advance looks and acts, again and again, until the ticket is at the front.
func (w *waiter) advance(ctx context.Context) error {
	if err := w.lookFirst(ctx); err != nil {
		return err
	}
	for {
		won, err := w.act(ctx)
		if won || err != nil {
			return err
		}
		if err := w.look(ctx); err != nil {
			return err
		}
	}
}

// act does what the view calls for. If the waiter has neither won nor failed, it must look again.
func (w *waiter) act(ctx context.Context) (won bool, _ error) {
	if err := w.findForeign(ctx); err != nil {
		return false, err
	}
	switch {
	case len(w.view.ahead) == 0:
		w.group.dequeue(&w.seat, w.view)
		return w.checkAlone(ctx)
	case !w.waits:
		return false, hold.ErrHeld
	default:
		w.group.enqueue(&w.seat)
		return w.waitBehind(ctx)
	}
}

// waitBehind waits for a change ahead, and reports whether that leaves the waiter at the front with
// no need to look again.
//
// A waiter that has seen its predecessor alone ahead is at the front when that is deleted, provided
// that its own ticket still stands. Watches fire in order, so an unfired one on its own ticket shows
// that. To get such a view in advance, the waiter also watches the ticket two ahead, and looks again
// when that goes.
func (w *waiter) waitBehind(ctx context.Context) (won bool, _ error) {
	ahead := w.view.ahead
	predecessor := ahead[len(ahead)-1]
	furthestWatched := predecessor
	canSkipLook := w.canSkipLookAfter(predecessor)
	if canSkipLook && len(ahead) > 1 {
		furthestWatched = ahead[len(ahead)-2]
	}
	if err := w.watch(ctx, w.own.Name, predecessor.Name, furthestWatched.Name); err != nil {
		return false, err
	}
	ownWatch := w.watches[w.own.Name]
	predecessorWatch := w.watches[predecessor.Name]
	select {
	case <-ownWatch.Done():
	case <-predecessorWatch.Done():
	case <-w.watches[furthestWatched.Name].Done():
	case <-ctx.Done():
		return false, fmt.Errorf("waiting behind %q: %w", predecessor.Name, errs.FromContext(ctx))
	}
	won = canSkipLook && len(ahead) == 1 && predecessorWatch.Deleted() && !ownWatch.Fired()
	if won {
		w.view.ahead = nil
	}
	return won, nil
}

// canSkipLookAfter reports whether the deletion of the last ticket ahead is enough to win.
func (w *waiter) canSkipLookAfter(predecessor znodes.Ticket) bool {
	rule := w.line.rule
	switch {
	case rule.IsShared(rule.Takes):
		// If readers watched two tickets ahead, all those behind one writer would look again whenever
		// the ticket before that writer went.
		return false
	case predecessor.MayBeReplaced():
		return false // Only a listing shows the ticket that has taken its place.
	case w.view.stranger != "", w.view.besideSemaphore():
		return false // The waiter must go through checkAlone.
	default:
		return true
	}
}

// findForeign treats the contender of an unknown protocol as a ticket of an incompatible recipe.
// One that came earlier fails the waiter, and a later one is left to checkAlone.
func (w *waiter) findForeign(ctx context.Context) error {
	foreign, err := oldestForeign(ctx, w.session.Client(), w.line.path, w.view.Others)
	switch {
	case foreign.Name == "":
		return err
	case foreign.Number < w.own.Number:
		return znodes.Incompatible(foreign.Name)
	default:
		w.view.stranger = foreign.Name
		return nil
	}
}

// checkAlone reports whether the waiter at the front has no other recipe beside it. If a stranger
// has just withdrawn, it returns false and no error, and the waiter must look again.
func (w *waiter) checkAlone(ctx context.Context) (alone bool, _ error) {
	if err := w.refuseSemaphore(ctx); err != nil {
		return false, err
	}
	stranger := w.view.stranger
	if stranger == "" {
		return true, nil
	}
	if err := w.watch(ctx, stranger); err != nil {
		return false, err
	}
	select {
	case <-w.watches[stranger].Done():
		return false, nil
	case <-time.After(strangerGrace):
		return false, znodes.Incompatible(stranger)
	case <-ctx.Done():
		return false, errs.FromContext(ctx)
	}
}

// refuseSemaphore fails if a semaphore on the same path has a permit. The semaphore looks for tickets
// once it has made a permit, so whichever comes second sees the other.
func (w *waiter) refuseSemaphore(ctx context.Context) error {
	if !w.view.besideSemaphore() {
		return nil
	}
	names, _, err := w.session.Children(ctx, path.Join(w.line.path, znodes.PermitsDir))
	for _, name := range names {
		if _, isPermit := znodes.ParseTicketOf(name, znodes.KindLease); isPermit {
			return znodes.Incompatible(path.Join(znodes.PermitsDir, name))
		}
	}
	return errs.Ignore(err, client.ErrNoNode)
}
