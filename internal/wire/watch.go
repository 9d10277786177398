package wire

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// idleWatchLife is how long a server's watch outlives its last subscriber.
// Many fire or are wanted again by then, and need no request to remove them.
const idleWatchLife = time.Second

type event int32

const (
	eventCreated event = iota + 1
	eventDeleted
	eventDataChanged
	eventChildrenChanged
)

// A watchKey names one of the server's watches for this connection.
type watchKey struct {
	path     string
	children bool
}

var errDeleted = errors.New("deleted")

// A Watch is one subscription to one of the server's watches.
type Watch struct {
	table   *watchTable
	key     watchKey
	fired   context.Context
	fire    context.CancelCauseFunc
	stopped bool // guarded by table.mu
}

// Fired ends when the watch fires: on a change, or when one could be missed.
func (w *Watch) Fired() context.Context { return w.fired }

// Deleted reports whether the watch fired because its node was deleted.
func (w *Watch) Deleted() bool { return errors.Is(context.Cause(w.fired), errDeleted) }

// Stop ends the subscription without firing it. It accepts a nil Watch.
func (w *Watch) Stop() {
	if w == nil {
		return
	}
	t := w.table
	t.mu.Lock()
	defer t.mu.Unlock()
	w.stopped = true
	if i := slices.Index(t.active[w.key], w); i >= 0 {
		t.store(w.key, slices.Delete(t.active[w.key], i, i+1))
	}
}

// A watchTable mirrors the watches that the server keeps for one connection.
type watchTable struct {
	remove func(watchKey) // sends the request; does not block

	mu      sync.Mutex
	active  map[watchKey][]*Watch
	idle    map[watchKey]struct{} // set on the server, with no subscriber
	sweeper *time.Timer           // pending while any watch may be idle
}

func (t *watchTable) newWatch(key watchKey) *Watch {
	w := &Watch{table: t, key: key}
	w.fired, w.fire = context.WithCancelCause(context.Background())
	return w
}

// attach subscribes w, at the place in the stream where the server set it.
func (t *watchTable) attach(w *Watch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	subscribers := t.active[w.key]
	if !w.stopped {
		subscribers = append(subscribers, w)
	}
	t.store(w.key, subscribers)
}

func (t *watchTable) store(key watchKey, subscribers []*Watch) {
	if t.active == nil {
		t.active, t.idle = make(map[watchKey][]*Watch), make(map[watchKey]struct{})
	}
	if len(subscribers) > 0 {
		t.active[key] = subscribers
		delete(t.idle, key)
		return
	}
	delete(t.active, key)
	t.idle[key] = struct{}{}
	if t.sweeper == nil {
		t.sweeper = time.AfterFunc(idleWatchLife, t.sweep)
	}
}

func (t *watchTable) sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sweeper = nil
	for key := range t.idle {
		t.remove(key)
	}
	clear(t.idle)
}

// removed notes that the server has dropped a watch. That includes any which a
// read set while the request was on its way, so those must fire.
func (t *watchTable) removed(key watchKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fire(key, nil)
}

func (t *watchTable) notify(kind event, path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch kind {
	case eventCreated, eventDataChanged:
		t.fire(watchKey{path, false}, nil)
	case eventChildrenChanged:
		t.fire(watchKey{path, true}, nil)
	case eventDeleted:
		t.fire(watchKey{path, false}, errDeleted)
		t.fire(watchKey{path, true}, errDeleted)
	}
}

func (t *watchTable) fire(key watchKey, cause error) {
	for _, w := range t.active[key] {
		w.fire(cause)
	}
	delete(t.active, key)
	delete(t.idle, key)
}

// close fires every watch, as the server's have died with the connection.
func (t *watchTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key := range t.active {
		t.fire(key, nil)
	}
	clear(t.idle)
	if t.sweeper != nil {
		t.sweeper.Stop()
	}
}
