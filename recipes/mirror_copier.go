package recipes

import (
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/retry"
)

const (
	// readWindow is how many nodes a mirror reads at a time.
	readWindow = 128
	// roundPasses bounds a round under constant change.
	roundPasses = 4
)

// A change of ACL fires no watch, so unreadable nodes are polled.
var recheckPolicy = retry.Exponential(250*time.Millisecond, retry.WithMaxDelay(20*time.Second))

// A trackedNode is a root, or a name in its parent's last listing. Listings
// alone add and drop them: one that turns out to be missing is watched for until
// then. So it does not matter in which order reads finish.
type trackedNode struct {
	path     string
	parent   *trackedNode // nil for a root
	depth    int
	dropped  bool
	children map[string]*trackedNode
	nodeView
}

// A copier is the goroutine behind a Mirror. It works in rounds: it reads the
// nodes whose watches have fired and all that it finds under them, and commits
// the result as a whole, unless the connection was lost meanwhile.
type copier struct {
	mirror *Mirror
	scope  Scope
	roots  []*trackedNode

	states    <-chan client.State
	connected bool
	disrupted bool // the connection has changed since the last round began

	changes    map[string]*client.Entry // not yet committed
	unreadable map[*trackedNode]struct{}
	rechecks   int // since the last time that every node was readable
	recheck    <-chan time.Time

	mu    sync.Mutex
	dirty map[*trackedNode]struct{}
	fired chans.Bell
}

func newCopier(m *Mirror, scope Scope) *copier {
	cp := &copier{
		mirror: m, scope: scope, states: m.client.Observe(m.life), fired: chans.NewBell(),
		changes:    make(map[string]*client.Entry),
		unreadable: make(map[*trackedNode]struct{}),
		dirty:      make(map[*trackedNode]struct{}),
	}
	for _, path := range m.paths {
		cp.roots = append(cp.roots, &trackedNode{path: path})
	}
	return cp
}

func (cp *copier) run() {
	for !cp.stopped() {
		select {
		case state := <-cp.states: // closed when the mirror or the client is
			cp.noteState(state)
		case <-cp.fired:
		case <-cp.recheck:
			cp.recheck = nil
			for n := range cp.unreadable {
				cp.mark(n)
			}
		}
		if cp.connected {
			cp.round()
		}
	}
	for _, root := range cp.roots {
		cp.drop(root)
	}
	cp.mirror.stop()
	cp.mirror.commit(nil, true)
	close(cp.mirror.done)
}

func (cp *copier) stopped() bool {
	return cp.mirror.life.Err() != nil || chans.Closed(cp.mirror.client.Done())
}

// noteState takes any state for a disruption: one Connected after another
// means that the states between them were skipped.
func (cp *copier) noteState(state client.State) {
	cp.connected, cp.disrupted = state == client.Connected, true
	cp.mirror.commit(nil, true)
	cp.fired.Ring()
}

func (cp *copier) mark(n *trackedNode) {
	cp.mu.Lock()
	defer cp.mu.Unlock()
	cp.dirty[n] = struct{}{}
	cp.fired.Ring()
}

// markTree does not wait for the callbacks of watches that died with their
// connection, lest the mirror call itself current before they have run.
func (cp *copier) markTree(n *trackedNode) {
	cp.mark(n)
	for _, child := range n.children {
		cp.markTree(child)
	}
}

// markAround marks n's parent, or the other roots. They cost a request only if
// their watches have fired.
func (cp *copier) markAround(n *trackedNode) {
	around := cp.roots
	if n.parent != nil {
		around = []*trackedNode{n.parent}
	}
	for _, other := range around {
		if other != n {
			cp.mark(other)
		}
	}
}

func (cp *copier) takeDirty() []*trackedNode {
	cp.mu.Lock()
	defer cp.mu.Unlock()
	nodes := slices.Collect(maps.Keys(cp.dirty))
	cp.dirty = make(map[*trackedNode]struct{})
	return nodes
}

func (cp *copier) round() {
	if cp.disrupted {
		cp.disrupted = false
		for _, root := range cp.roots {
			cp.markTree(root)
		}
	}
	// Callbacks can run out of order, and a read can see more than its watch told.
	// Looking again at what lies around each change keeps a child's removal from
	// showing before the arrival of the one that has replaced it.
	for range roundPasses {
		if cp.readAll(cp.takeDirty()) == 0 {
			break
		}
	}
	if cp.disrupted || len(cp.states) > 0 || cp.stopped() {
		return
	}
	cp.mirror.commit(cp.changes, false)
	for path, entry := range cp.changes {
		if entry != nil && entry.Err != nil {
			cp.mirror.client.Logger().Warn("cannot read a mirrored ZooKeeper node", "path", path, "error", entry.Err)
		}
	}
	cp.changes = make(map[string]*client.Entry)
	cp.planRecheck()
}

func (cp *copier) planRecheck() {
	if len(cp.unreadable) == 0 {
		cp.rechecks, cp.recheck = 0, nil
	} else if cp.recheck == nil {
		cp.recheck = time.After(recheckPolicy.Delay(cp.rechecks))
		cp.rechecks++
	}
}

// readAll returns how many nodes it has read, when no read is left in flight.
func (cp *copier) readAll(queue []*trackedNode) (count int) {
	type result struct {
		node *trackedNode
		nodeReading
	}
	m, states, results := cp.mirror, cp.states, make(chan result)
	for inFlight := 0; inFlight > 0 || len(queue) > 0; {
		if len(queue) > 0 && inFlight < readWindow {
			n := queue[0]
			queue = queue[1:]
			if lists := cp.scope.lists(n.depth); !n.dropped && n.outdated(lists) && !cp.stopped() {
				inFlight++
				go func(view nodeView) { results <- result{n, readNode(m.life, m.client.Patient(), n.path, view, lists)} }(n.nodeView)
			}
			continue
		}
		select {
		case r := <-results:
			inFlight--
			count++
			queue = append(queue, cp.apply(r.node, r.nodeReading)...)
		case state, open := <-states:
			cp.noteState(state)
			if !open {
				states = nil
			}
		}
	}
	return count
}

// apply records a reading, and returns the children that it has discovered.
func (cp *copier) apply(n *trackedNode, r nodeReading) (found []*trackedNode) {
	if n.dropped {
		r.unwatch()
		return nil
	}
	if r.entry != n.entry {
		cp.changes[n.path] = r.entry
		cp.markAround(n)
	}
	cp.rearm(n, n.dataWatch, r.dataWatch)
	cp.rearm(n, n.listWatch, r.listWatch)
	n.nodeView = r.nodeView
	if n.entry != nil && n.entry.Err != nil {
		cp.unreadable[n] = struct{}{}
	} else {
		delete(cp.unreadable, n)
	}
	if !r.listed || len(r.names)+len(n.children) == 0 {
		return nil
	}

	former := n.children
	n.children = make(map[string]*trackedNode, len(r.names))
	for _, name := range r.names {
		child := former[name]
		if child == nil {
			child = &trackedNode{path: path.Join(n.path, name), parent: n, depth: n.depth + 1}
			found = append(found, child)
		}
		n.children[name] = child
		delete(former, name)
	}
	for _, child := range former {
		cp.drop(child)
	}
	return found
}

func (cp *copier) rearm(n *trackedNode, old, next *client.Watch) {
	if next == old {
		return
	}
	old.Stop()
	if next != nil {
		next.AfterFunc(func() { cp.mark(n) })
	}
}

func (cp *copier) drop(n *trackedNode) {
	n.dropped = true
	n.unwatch()
	cp.changes[n.path] = nil
	delete(cp.unreadable, n)
	for _, child := range n.children {
		cp.drop(child)
	}
}
