package mirror

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
)

const (
	// roundPasses is how often a round takes new notices before it commits all the same. Without
	// a bound, readers would see nothing of nodes that never stop changing.
	roundPasses = 4

	// floodPause is how long a mirror does without a tree watch that has flooded it.
	floodPause = 10 * time.Minute
)

// A change of ACL fires no watch, so unreadable nodes are polled.
var recheckPolicy = retry.Exponential(250*time.Millisecond, retry.WithMaxDelay(20*time.Second))

// A copier is the goroutine behind a Mirror. It learns which nodes have changed from a tree
// watch on each root, or else from one-shot watches on each node. Either way it works in
// rounds: it reads those nodes and all that it finds under them, and commits the result
// as a whole.
//
// A server sends the events of a change before any reply that shows it. So if no notice is
// pending when the last reply arrives, the copy is what the server had at that moment, and never
// half of a transaction.
type copier struct {
	mirror  *Mirror
	tree    *nodeTree
	notices notices

	conn        *wire.Conn // on which the watches are set; nil if there is none
	treeWatches []*wire.TreeWatch
	freshness   *wire.Call // the empty write ahead of the first load; nil once it has been answered

	rechecks int              // how often unreadable nodes have been tried since all were readable
	recheck  <-chan time.Time // when to try them next; nil if there are none
	audit    <-chan time.Time // when to look for changes that an ACL has hidden
	flooded  <-chan time.Time // the end of the floodPause; nil outside one
}

func newCopier(m *Mirror, scope Scope) *copier {
	cp := &copier{mirror: m, notices: notices{news: chans.NewBell()}}
	cp.tree = newNodeTree(scope, m.paths, func(path string, r reads) { cp.notices.add(path, notice{reads: r}) })
	return cp
}

func (cp *copier) run() {
	m := cp.mirror
	caller := session.CallerOf(m.client).Patient()
	for {
		// A patient call fails only when the mirror or the client is closed.
		if err := caller.Do(m.life, cp.follow); err != nil {
			break
		}
	}
	cp.detach()
	m.stop()
	close(m.done)
}

// follow keeps the copy current for as long as the link lasts, or until a read fails.
func (cp *copier) follow(l *session.Link) error {
	m := cp.mirror
	defer m.setStale()
	if err := l.Conn.Err(); err != nil {
		return err
	}
	if l.Conn != cp.conn {
		cp.attach(l.Conn)
	}
	for {
		if err := cp.round(); err != nil {
			return err
		}
		select {
		case <-cp.notices.news:
		case <-cp.recheck:
			cp.recheck = nil
			cp.tree.doubtUnreadable()
		case <-cp.audit:
			cp.audit = nil
			cp.tree.audit()
			cp.notices.resetUseless()
		case <-cp.flooded:
			cp.flooded = nil
			cp.attach(cp.conn)
		case <-cp.conn.Done():
			return nil
		case <-m.client.Done():
			return nil
		case <-m.life.Done():
			return nil
		}
	}
}

// attach starts to follow the changes on conn. Any node may have changed before that.
func (cp *copier) attach(conn *wire.Conn) {
	cp.detach()
	if !chans.Closed(cp.mirror.loaded) {
		// A server answers in order, so the reads behind this see every write that has finished.
		cp.freshness = conn.Send(wire.EmptyWrite("/"))
	}
	cp.conn = conn
	cp.tree.oneShot = cp.tree.scope == ScopeNode || !conn.HasTreeWatches() || cp.flooded != nil
	if !cp.tree.oneShot {
		for _, root := range cp.mirror.paths {
			cp.treeWatches = append(cp.treeWatches, cp.watchTree(root))
		}
	}
	for n := range cp.tree.all {
		cp.tree.recheck(n)
	}
}

// watchTree turns the events under root into notices. Its function runs on the connection's read loop.
func (cp *copier) watchTree(root string) *wire.TreeWatch {
	return cp.conn.WatchTree(root, func(kind wire.Event, path string) {
		switch {
		case !cp.tree.scope.includes(root, path):
			cp.notices.addOutOfScope()
		case kind == wire.EventCreated:
			cp.notices.add(path, notice{reads: readData, creations: 1})
		default:
			cp.notices.add(path, notice{reads: readData})
		}
	})
}

func (cp *copier) detach() {
	if cp.freshness != nil {
		wire.Withdraw([]*wire.Call{cp.freshness})
		cp.freshness = nil
	}
	for _, w := range cp.treeWatches {
		w.Stop()
	}
	cp.tree.unwatch()
	cp.notices.take()
	cp.notices.resetUseless()
	cp.conn, cp.treeWatches, cp.audit = nil, nil, nil
}

// round reads until the private copy has caught up, and commits it.
func (cp *copier) round() error {
	partial, err := cp.catchUp()
	if err != nil {
		return err
	}
	if err := cp.confirmFreshness(); err != nil {
		return err
	}
	for _, entry := range cp.mirror.commit(cp.tree.takeChanges(), partial) {
		cp.mirror.client.Logger().Warn("cannot read a mirrored ZooKeeper node", "path", entry.Path, "error", entry.Err)
	}
	cp.setTimers()
	return nil
}

// setTimers schedules the reads that look for what no watch tells of.
func (cp *copier) setTimers() {
	if len(cp.tree.unreadable) == 0 {
		cp.rechecks, cp.recheck = 0, nil
	} else if cp.recheck == nil {
		cp.recheck = time.After(recheckPolicy.Delay(cp.rechecks))
		cp.rechecks++
	}
	if cp.audit == nil && !cp.tree.oneShot { // The connection audits one-shot watches itself.
		cp.audit = time.After(wire.AuditInterval)
	}
}

// confirmFreshness fails unless a quorum has committed the write ahead of the first load.
// The load then starts again, since what it has read may be old.
func (cp *copier) confirmFreshness() error {
	if cp.freshness == nil {
		return nil
	}
	_, err := cp.freshness.Wait(cp.mirror.life)
	cp.freshness = nil
	if errs.Ignore(err, wire.ErrNoNode, wire.ErrNoAuth) != nil { // A refusal is committed too.
		cp.detach()
		return fmt.Errorf("%w: the mirror's server has not caught up: %w", wire.ErrConnectionLost, err)
	}
	return nil
}

// catchUp reads what is wanted, takes the notices that have come meanwhile, and reads again, until
// there are none. It reports whether it has had to stop sooner, with what may be half of a transaction.
func (cp *copier) catchUp() (partial bool, _ error) {
	for pass := 0; ; pass++ {
		if err := cp.tree.readWanted(cp.mirror.life, cp.conn); err != nil {
			return false, err
		}
		if pass == roundPasses {
			singleNode := cp.tree.scope == ScopeNode && len(cp.mirror.paths) == 1 // One node has no halves.
			partial = cp.notices.pending() && !singleNode
			break
		}
		notices, useless := cp.notices.take()
		if cp.isFlooded(useless) {
			cp.flooded = time.After(floodPause)
			cp.attach(cp.conn)
			return cp.catchUp()
		}
		if len(notices) == 0 {
			break
		}
		for _, path := range slices.Sorted(maps.Keys(notices)) {
			cp.tree.notice(path, notices[path])
		}
	}
	return partial, cp.confirmWatches()
}

// isFlooded reports whether a tree watch has sent so many useless events that a one-shot watch on
// every node would cost less. Nothing slows a tree watch down, and its events can fill the link. A
// one-shot watch sends only one event for each read.
func (cp *copier) isFlooded(useless int) bool {
	nodes := len(cp.mirror.entries) // This needs no lock, since only this goroutine writes the entries.
	return !cp.tree.oneShot && useless >= max(floodEvents, nodes)
}

// confirmWatches fails unless the watches have stood all through the reads. Otherwise the lack of
// notices would prove nothing. Each Wait returns at once, since its reply came before those of the reads.
func (cp *copier) confirmWatches() error {
	for _, w := range cp.treeWatches {
		if err := w.Wait(cp.mirror.life); err != nil {
			cp.detach()
			return fmt.Errorf("%w: the mirror has no watch: %w", wire.ErrConnectionLost, err)
		}
	}
	return cp.conn.Err()
}
