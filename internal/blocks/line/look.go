package line

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/share"
)

// readCost is about how many names of a listing cost as much as reading one ticket.
const readCost = 16

// lookFirst gets the waiter its first view. That usually comes from the listing that went out with
// the create, and so costs nothing.
func (w *waiter) lookFirst(ctx context.Context) (err error) {
	switch {
	case w.firstListing != nil:
		w.view, err = newView(w.firstListing, w.own)
		w.firstListing = nil
		return err
	case w.waits:
		return w.lookFromCrowd(ctx)
	default:
		return w.look(ctx)
	}
}

// look brings the view up to date, by the cheaper of two ways. Both read the waiter's own ticket no
// earlier than those ahead of it. So a waiter whose ticket was deleted before theirs cannot win.
func (w *waiter) look(ctx context.Context) error {
	// A watch that is kept was set before this look and has not fired, so it tells
	// of every change that the look does not show.
	w.watches.dropFired()
	if w.view.needsNoListing() && (len(w.view.ahead)+1)*readCost <= len(w.view.Tickets) {
		return w.readAhead(ctx)
	}
	return w.listLine(ctx)
}

// listLine shares its listing with the waiters of its group that ask for one at the same time.
func (w *waiter) listLine(ctx context.Context) error {
	l := w.line
	listing, err := share.Read(ctx, calls.Shared(w.session), groupKey{l.path, l.ruleKey}, func() (*znodes.Listing, error) {
		names, err := calls.Names(ctx, w.session, l.path)
		return l.rule.Read(names), err
	})
	if err != nil {
		return err
	}
	w.view, err = newView(listing, w.own)
	return err
}

// readAhead reads the few tickets that are ahead in a long line, and then the waiter's own.
func (w *waiter) readAhead(ctx context.Context) error {
	paths := append(znodes.PathsOf(w.line.path, w.view.ahead), w.node.Path())
	nodes, err := w.session.GetMany(ctx, paths...)
	if err != nil {
		return err
	}
	own := nodes[len(nodes)-1]
	if errors.Is(own.Err, client.ErrNoNode) {
		return client.ErrNodeDeleted
	}
	if own.Err != nil && !errors.Is(own.Err, client.ErrNoAuth) { // A server denies access only to a node that exists.
		return own.Err
	}
	var standing []znodes.Ticket
	for i, t := range w.view.ahead {
		if !errors.Is(nodes[i].Err, client.ErrNoNode) {
			standing = append(standing, t)
		}
	}
	w.view.ahead = standing
	return nil
}

// watch makes the waiter watch exactly these tickets. It sets the new watches in order.
func (w *waiter) watch(ctx context.Context, names ...string) error {
	w.watches.keepOnly(names)
	var paths []string
	for _, name := range slices.Compact(names) {
		if w.watches[name] == nil {
			paths = append(paths, path.Join(w.line.path, name))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	watches, err := calls.WatchNodes(ctx, w.session, paths...)
	if w.watches == nil {
		w.watches = make(watchSet)
	}
	for i, watch := range watches {
		w.watches[path.Base(paths[i])] = watch
	}
	return err
}

// A watchSet has a waiter's watches, by the name of their tickets.
type watchSet map[string]*client.Watch

func (s watchSet) keepOnly(names []string) {
	for name, watch := range s {
		if !slices.Contains(names, name) {
			watch.Stop()
			delete(s, name)
		}
	}
}

func (s watchSet) stopAll() { s.keepOnly(nil) }

func (s watchSet) dropFired() {
	maps.DeleteFunc(s, func(_ string, watch *client.Watch) bool { return watch.Fired() })
}
