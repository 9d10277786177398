package recipes

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
)

// strangerGrace is how long an incompatible latecomer gets to see its
// mistake and withdraw, as Docent's do, before it fails those who were first.
const strangerGrace = time.Second

// A waiter takes one ticket to the front of its line. It belongs to one goroutine.
type waiter struct {
	dir     string
	rule    Rule
	session *client.Session          // the ticket's; patient if the caller waits
	name    string                   // of the ticket
	watches map[string]*client.Watch // by ticket name
}

// awaitFront returns nil once the ticket is at the front. It starts from names, if
// that is a listing. Without wait it fails with ErrHeld if anyone is ahead.
func (w *waiter) awaitFront(ctx context.Context, names []string, wait bool) error {
	defer w.keepWatches(func(string, *client.Watch) bool { return false })
	for front, behind := false, false; !front; names = nil {
		v, err := w.look(ctx, names)
		if err == nil {
			behind = len(v.ahead) > 0
		}
		switch {
		case err != nil:
		case !behind:
			front, err = w.checkAlone(ctx, v)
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

// look lists the line, unless names is a listing already.
func (w *waiter) look(ctx context.Context, names []string) (v view, err error) {
	if names == nil {
		// A watch that is kept was set before this listing and has not fired, so it tells
		// of every change that the listing does not show.
		w.keepWatches(func(_ string, watch *client.Watch) bool { return !watch.Fired() })
		if names, err = w.list(ctx, w.dir); err != nil {
			return view{}, err
		}
	}
	if v, err = w.rule.look(names, w.name); err != nil {
		return view{}, err
	}
	// Another protocol's contender counts as a ticket of an incompatible kind.
	switch foreign, err := oldestForeign(ctx, w.session.Client(), w.dir, v.others); {
	case foreign.Name == "":
		return v, err
	case foreign.Number < v.own.Number:
		return view{}, incompatible(foreign.Name)
	default:
		v.stranger = foreign.Name
		return v, nil
	}
}

func (w *waiter) list(ctx context.Context, dir string) ([]string, error) {
	names, _, err := w.session.Children(ctx, dir)
	return names, errs.Ignore(err, client.ErrNoNode)
}

// waitBehind waits for a change ahead, and reports whether it leaves the waiter
// at the front with no need to look again.
//
// No ticket can come in ahead, unless it replaces another. So a waiter that has seen
// its predecessor alone there is at the front when that goes, provided that it still
// stands itself. Watches fire in order, so an unfired one on its own node shows that.
// Watching the ticket two ahead gets it that view in advance.
func (w *waiter) waitBehind(ctx context.Context, v view) (front bool, err error) {
	nearest := v.ahead[0]
	lookAhead := !w.rule.shared(w.rule.Takes) && !w.rule.replaceable(nearest.Kind) &&
		v.stranger == "" && w.rule.rivalsAmong(v.others) == nil // or it must check again that it is alone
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

// checkAlone reports whether the waiter at the front has no other recipe beside it.
// If neither that nor an error, it must look again.
func (w *waiter) checkAlone(ctx context.Context, v view) (alone bool, err error) {
	for _, rival := range w.rule.rivalsAmong(v.others) {
		names, err := w.list(ctx, path.Join(w.dir, rival.Dir))
		if err != nil {
			return false, err
		}
		for _, name := range names {
			if _, found := parseTicket(name, []Kind{rival.Kind}); found {
				return false, incompatible(path.Join(rival.Dir, name))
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
		return false, incompatible(v.stranger)
	case <-ctx.Done():
		return false, errs.FromContext(ctx)
	}
}

// watch makes the waiter watch exactly these tickets.
func (w *waiter) watch(ctx context.Context, names []string) error {
	w.keepWatches(func(name string, _ *client.Watch) bool { return slices.Contains(names, name) })
	var paths []string
	for _, name := range names {
		if w.watches[name] == nil {
			paths = append(paths, path.Join(w.dir, name))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	watches, err := w.session.WatchNodes(ctx, paths...)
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
