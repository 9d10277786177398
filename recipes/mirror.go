package recipes

import (
	"context"
	"iter"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/mirror"
)

// A Scope says how much a [Mirror] copies.
type Scope int

// Every scope includes the node itself.
const (
	ScopeNode     = Scope(mirror.ScopeNode)
	ScopeChildren = Scope(mirror.ScopeChildren)
	ScopeTree     = Scope(mirror.ScopeTree)
)

// A Mirror is a local copy of nodes, kept current through any outage. It never
// changes a node, and is safe for concurrent use.
//
// The data of its entries is shared, so do not change it. Their stats are as of
// the last change to the data.
//
// It does not show half of a transaction, unless an update is Partial. What it misses during an
// outage comes as one update.
//
// A mirror of children or of a tree sets one persistent watch on each of its paths, so a change
// costs one read however many nodes there are. It loads up to 64 nodes with one request. After a
// reconnect it loads again, but reads a node of over 1 kB only if that has changed.
//
// A persistent watch sends an event of about 50 bytes for every write, also for those below the
// children, and nothing can slow it down. So if 1,000 events within 20 s have told the mirror
// nothing new, and at least as many as it has nodes, it sets a one-shot watch on each node instead,
// for ten minutes. It does the same on a server without persistent watches. Loading then takes a
// request for each node, and a child that comes or goes takes a listing of its siblings.
//
// A node that the ACL hides has its Err set, and is tried again at intervals that grow to 20 s. No
// watch tells of changes to such a node. So every 20 s the mirror reads 128 of its nodes and 128 of
// its parents again, in rotation. It finds a child that was created or deleted unseen within 20 s for
// each 128 parents. A hidden write, or the first child of a node, can take 20 s for each 128 nodes.
type Mirror struct{ mirror *mirror.Mirror }

// NewMirror starts to copy the given paths, which need not exist. It does not
// wait; see [Mirror.Wait]. The mirror runs until it or the client is closed.
func NewMirror(c *client.Client, scope Scope, paths ...string) (*Mirror, error) {
	m, err := mirror.New(c, mirror.Scope(scope), paths...)
	if err != nil {
		return nil, err
	}
	return &Mirror{m}, nil
}

// Wait waits until the mirror has been loaded for the first time. The copy then has every
// write that finished before [NewMirror] was called, so this needs a server with a quorum.
func (m *Mirror) Wait(ctx context.Context) error { return m.mirror.Wait(ctx) }

// Get returns the copy of one node.
func (m *Mirror) Get(path string) (client.Entry, bool) { return m.mirror.Get(path) }

// Entries returns the whole copy, sorted by path.
func (m *Mirror) Entries() []client.Entry { return m.mirror.Entries() }

// Stale reports whether the mirror may be missing changes: before it is loaded,
// from a loss of the connection until it has caught up, and once it is closed.
func (m *Mirror) Stale() bool { return m.mirror.Stale() }

// Close stops the mirror and drops its watches. The copy can still be read. It always
// returns nil.
func (m *Mirror) Close() error { return m.mirror.Close() }

// Updates yields the whole copy as additions once it is loaded, and then each
// difference, until ctx ends or the mirror is closed. A slow reader does not
// hold the mirror up: it gets one change for a node, however many there were.
func (m *Mirror) Updates(ctx context.Context) iter.Seq[Update] {
	return func(yield func(Update) bool) {
		for update := range m.mirror.Updates(ctx) {
			if !yield(updateOf(update)) {
				return
			}
		}
	}
}
