package recipes

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/foreign"
	"github.com/zkdocent/docent/internal/sequence"
)

const (
	// strangerGrace is how long an incompatible latecomer gets to see its
	// mistake and withdraw, as Docent's do, before it fails those who were first.
	strangerGrace = time.Second

	// leasesDir is where a semaphore keeps its tickets.
	leasesDir = "leases"
)

// A view is what one listing means to one ticket.
type view struct {
	ahead     []Ticket // the two nearest that it waits for, nearest first
	stranger  string   // a later ticket of an incompatible kind
	semaphore bool     // the path may be a semaphore's
}

// look makes one pass and does not sort, as a line can be long.
func (r Rule) look(names []string, own string) (view, error) {
	mine, _ := parseTicket(own, []Kind{r.Takes})
	if mine.Name == "" || mine.Number < 0 || mine.Number >= sequence.Last {
		return view{}, ErrSequenceExhausted
	}
	if !slices.Contains(names, own) {
		return view{}, client.ErrNodeDeleted
	}
	v := view{semaphore: slices.Contains(names, leasesDir)}
	for t := range r.tickets(names) {
		switch earlier, known := t.compare(mine) < 0, r.knows(t.Kind); {
		case !known && earlier:
			return view{}, fmt.Errorf("%w: found %q", ErrIncompatible, t.Name)
		case !known:
			v.stranger = t.Name
		case !earlier, len(v.ahead) == 2 && t.Number < v.ahead[1].Number:
		case r.waits(r.Takes, t.Kind):
			v.ahead = append(v.ahead, t)
			for i := len(v.ahead) - 1; i > 0 && v.ahead[i].compare(v.ahead[i-1]) > 0; i-- {
				v.ahead[i], v.ahead[i-1] = v.ahead[i-1], v.ahead[i]
			}
			v.ahead = v.ahead[:min(len(v.ahead), 2)]
		}
	}
	return v, nil
}

// A waiter is a ticket on its way to the front.
type waiter struct {
	line    *Line
	node    *client.Node
	name    string
	watches map[string]*client.Watch // by ticket name
}

// awaitFront returns nil once node is at the front. It starts from names, if
// that is a listing.
func (l *Line) awaitFront(ctx context.Context, node *client.Node, names []string, wait bool) error {
	w := waiter{line: l, node: node, name: path.Base(node.Path())}
	defer w.keepWatches(func(string, *client.Watch) bool { return false })
	for front, behind := false, false; !front; names = nil {
		v, err := w.look(ctx, names)
		if err == nil {
			behind = len(v.ahead) > 0
		}
		switch {
		case err != nil:
		case len(v.ahead) == 0:
			front, err = w.checkNeighbours(ctx, v)
		case !wait:
			err = ErrHeld
		default:
			front, err = w.waitBehind(ctx, v)
		}
		if err != nil && behind {
			return errs.OnTimeout(err, ErrHeld)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (w *waiter) look(ctx context.Context, names []string) (v view, err error) {
	if names == nil {
		w.keepWatches(func(_ string, watch *client.Watch) bool { return !watch.Fired() })
		names, _, err = w.node.Session().Children(ctx, w.line.path)
		if err != nil && !errors.Is(err, client.ErrNoNode) {
			return view{}, err
		}
	}
	if v, err = w.line.rule.look(names, w.name); err != nil {
		return view{}, err
	}
	// Another protocol's contender counts as a ticket of an incompatible kind.
	other, err := foreign.Contender(ctx, w.node.Session(), w.line.path, names, w.line.rule.isTicket())
	if other == "" {
		return v, err
	}
	mine, _ := sequence.Number(w.name)
	if number, _ := sequence.Number(other); number < mine {
		return view{}, fmt.Errorf("%w: found %q", ErrIncompatible, other)
	}
	v.stranger = other
	return v, nil
}

// waitBehind waits for a change ahead, and reports whether it leaves the waiter
// at the front with no need to look again.
//
// No ticket can come in ahead. So a waiter that has seen its predecessor alone
// there is at the front when that goes, provided that it still stands itself;
// watches fire in order, so an unfired one on its own node shows that. Watching
// the ticket two ahead gets it that view in advance. The exception is a write
// ticket, in whose place Curator's downgrade puts a read ticket.
func (w *waiter) waitBehind(ctx context.Context, v view) (front bool, err error) {
	nearest := v.ahead[0]
	lookAhead := !w.line.rule.shared(w.line.rule.Takes) && nearest.Kind != KindWrite && v.stranger == "" && !v.semaphore
	names := []string{w.name, nearest.Name}
	if lookAhead && len(v.ahead) > 1 {
		names = append(names, v.ahead[1].Name)
	}
	if err := w.watch(ctx, names); err != nil {
		return false, err
	}
	own, predecessor := w.watches[w.name], w.watches[nearest.Name]
	select {
	case <-own.Done():
	case <-predecessor.Done():
	case <-w.watches[names[len(names)-1]].Done():
	case <-ctx.Done():
		return false, fmt.Errorf("waiting behind %q: %w", nearest.Name, errs.FromContext(ctx))
	}
	return lookAhead && len(v.ahead) == 1 && predecessor.Deleted() && !own.Fired(), nil
}

// watch makes the waiter watch exactly these tickets.
func (w *waiter) watch(ctx context.Context, names []string) error {
	w.keepWatches(func(name string, _ *client.Watch) bool { return slices.Contains(names, name) })
	var paths []string
	for _, name := range names {
		if w.watches[name] == nil {
			paths = append(paths, path.Join(w.line.path, name))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	watches, err := w.node.Session().WatchNodes(ctx, paths...)
	if w.watches == nil {
		w.watches = make(map[string]*client.Watch)
	}
	for i, watch := range watches {
		w.watches[path.Base(paths[i])] = watch
	}
	return err
}

func (w *waiter) keepWatches(keep func(string, *client.Watch) bool) {
	for name, watch := range w.watches {
		if !keep(name, watch) {
			watch.Stop()
			delete(w.watches, name)
		}
	}
}

// checkNeighbours reports whether the waiter at the front has the path to
// itself. If neither that nor an error, it must look again.
func (w *waiter) checkNeighbours(ctx context.Context, v view) (alone bool, err error) {
	if v.semaphore {
		leases, _, err := w.node.Session().Children(ctx, path.Join(w.line.path, leasesDir))
		if err != nil && !errors.Is(err, client.ErrNoNode) {
			return false, err
		}
		for t := range w.line.rule.tickets(leases) {
			if t.Kind == KindLease {
				return false, fmt.Errorf("%w: found %q", ErrIncompatible, path.Join(leasesDir, t.Name))
			}
		}
	}
	if v.stranger == "" {
		return true, nil
	}
	if err := w.watch(ctx, []string{v.stranger}); err != nil {
		return false, err
	}
	select {
	case <-w.watches[v.stranger].Done():
		return false, nil
	case <-time.After(strangerGrace):
		return false, fmt.Errorf("%w: found %q", ErrIncompatible, v.stranger)
	case <-ctx.Done():
		return false, errs.FromContext(ctx)
	}
}
