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

// An Event is a kind of change. The values are ZooKeeper's.
type Event int32

// Only a watch on a node's children is told of eventChildrenChanged.
const (
	EventCreated Event = iota + 1
	EventDeleted
	EventDataChanged
	eventChildrenChanged
)

// Which of a path's watches a request removes.
const (
	removeChildren int32 = iota + 1
	removeData
	removeAll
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
	cancel  context.CancelCauseFunc
	onFire  func()      // may be nil
	tree    *serverTree // serves it, in place of a watch of its own; set before its request is encoded
	stopped bool        // guarded by table.mu
}

// DeletedWatch returns a Watch that has already seen its node deleted.
func DeletedWatch() *Watch {
	w := new(watchTable).newWatch(watchKey{}, nil)
	w.cancel(errDeleted)
	return w
}

// fire needs table.mu.
func (w *Watch) fire(cause error) {
	w.cancel(cause)
	if w.onFire != nil {
		w.onFire()
	}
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
	if shared := t.active[w.key]; shared != nil {
		shared.subscribers = slices.DeleteFunc(shared.subscribers, func(other *Watch) bool { return other == w })
		t.retireIfUnused(w.key)
	}
}

// A serverWatch is one of the server's watches, and those who share it.
type serverWatch struct {
	key         watchKey
	subscribers []*Watch
	sighting    // by the first of them
}

// A watchTable mirrors the watches that the server keeps for one connection.
type watchTable struct {
	conn *Conn

	mu      sync.Mutex
	active  map[watchKey]*serverWatch
	idle    map[watchKey]struct{}  // set on the server, with no subscriber
	trees   map[string]*serverTree // by their roots
	remover *time.Timer            // set while a removal is due or under way
	auditor *time.Timer            // set while an audit is due or under way
}

func (t *watchTable) newWatch(key watchKey, onFire func()) *Watch {
	w := &Watch{table: t, key: key, onFire: onFire}
	w.fired, w.cancel = context.WithCancelCause(context.Background())
	return w
}

// route decides whether w's request is to set a watch on the server. It needs Conn.sendMu,
// so that a tree watch which is added later is also sent later.
func (t *watchTable) route(w *Watch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w.tree = t.treeFor(w.key)
}

// attach subscribes w, at the place in the stream where the server set it.
func (t *watchTable) attach(w *Watch, seen sighting) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w.tree != nil && !w.tree.set { // The read has gone ahead of the tree watch, or behind its removal.
		if !w.stopped {
			w.fire(nil)
		}
		return
	}
	if t.active == nil {
		t.active, t.idle = make(map[watchKey]*serverWatch), make(map[watchKey]struct{})
	}
	shared := t.active[w.key]
	if shared == nil {
		shared = &serverWatch{key: w.key, sighting: seen}
		t.active[w.key] = shared
		delete(t.idle, w.key)
	}
	if !w.stopped {
		shared.subscribers = append(shared.subscribers, w)
	}
	t.retireIfUnused(w.key)
	if t.auditor == nil {
		t.auditor = time.AfterFunc(AuditInterval, t.audit)
	}
}

// retireIfUnused needs t.mu, and an active key.
func (t *watchTable) retireIfUnused(key watchKey) {
	if len(t.active[key].subscribers) > 0 {
		return
	}
	delete(t.active, key)
	t.idle[key] = struct{}{}
	if t.remover == nil {
		t.remover = time.AfterFunc(idleWatchLife, t.removeIdle)
	}
}

// removeIdle sends a batch of removals, and the next when that has been answered. So other
// calls never wait behind more than one batch.
func (t *watchTable) removeIdle() {
	const batch = 256
	t.mu.Lock()
	defer t.mu.Unlock()
	for root := range t.trees { // The removal of a tree watch takes the other watches on its root with it.
		delete(t.idle, watchKey{root, false})
	}
	left := min(len(t.idle), batch)
	more := left < len(t.idle)
	for key := range t.idle {
		kind := removeData
		if key.children {
			kind = removeChildren
		}
		delete(t.idle, key)
		left--
		goOn := left == 0 && more
		t.conn.sendOwn(Ordinary, opcodeRemoveWatch, func(*Call, *decoder) {
			t.removed(key)
			if goOn {
				t.removeIdle()
			}
		}, key.path, kind)
		if left == 0 {
			break
		}
	}
	if !more {
		t.remover = nil
	}
	if len(t.idle)+len(t.active) == 0 { // An emptied map would keep the memory of its largest size.
		t.active, t.idle = nil, nil
	}
}

// removed notes that the server has dropped a watch. That includes any which a
// read set while the request was on its way, so those must fire.
func (t *watchTable) removed(key watchKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fire(key, nil)
}

func (t *watchTable) notify(kind Event, path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch kind {
	case EventCreated, EventDataChanged:
		t.fire(watchKey{path, false}, nil)
		t.notifyTrees(kind, path)
	case EventDeleted:
		t.fire(watchKey{path, false}, errDeleted)
		t.fire(watchKey{path, true}, errDeleted)
		t.notifyTrees(kind, path)
	case eventChildrenChanged:
		t.fire(watchKey{path, true}, nil)
	}
}

func (t *watchTable) fire(key watchKey, cause error) {
	if shared := t.active[key]; shared != nil {
		for _, w := range shared.subscribers {
			w.fire(cause)
		}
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
	for _, timer := range []*time.Timer{t.remover, t.auditor} {
		if timer != nil {
			timer.Stop()
		}
	}
}
