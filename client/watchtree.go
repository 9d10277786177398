package client

import (
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// A TreeEventKind says what a [TreeEvent] tells of.
type TreeEventKind int

// The kinds of event.
const (
	// TreeMissed means that changes before this event may have gone untold, so read again
	// whatever you depend on. Its path is the root of the tree.
	TreeMissed  TreeEventKind = 0
	TreeCreated               = TreeEventKind(wire.EventCreated)
	TreeDeleted               = TreeEventKind(wire.EventDeleted)
	TreeChanged               = TreeEventKind(wire.EventDataChanged) // the node's data was set
)

func (k TreeEventKind) String() string {
	if k < TreeMissed || k > TreeChanged {
		return fmt.Sprintf("TreeEventKind(%d)", int(k))
	}
	return [...]string{"missed", "created", "deleted", "changed"}[k]
}

// A TreeEvent is one change of one node.
type TreeEvent struct {
	Kind TreeEventKind
	Path string
}

// WatchTree yields every change of a node and of all below it, in order. The node need
// not exist. It uses one persistent watch, and so fails with [ErrUnsupported] on a
// server before ZooKeeper 3.6.
//
// The first event is [TreeMissed], and comes once the watch is set. Another comes after
// each loss of the connection, and in place of the backlog of a reader that is 65,536
// events behind. A server tells nothing of a node that the client may not read, and
// nothing of a new ACL.
//
// The retry policy limits only the wait for the first event. The sequence ends with an
// error, which says that ctx has ended or that the client was closed.
//
// The server sends every event, of about 50 bytes, however slow the link is. So do not watch a tree
// that changes faster than the link can carry. If the client also has one-shot watches in the tree,
// an event can come twice, and a one-shot watch on the tree's root can fire with no change.
func (o *operations) WatchTree(ctx context.Context, path string) iter.Seq2[TreeEvent, error] {
	return func(yield func(TreeEvent, error) bool) {
		err := ValidatePath(path)
		for caller := o.caller; err == nil; caller = caller.Patient() {
			var more bool
			if more, err = followTree(ctx, caller, path, yield); !more {
				return
			}
		}
		yield(TreeEvent{}, opError("watch the tree", path, err))
	}
}

// followTree yields the events of one connection. It reports false if the reader has left.
func followTree(ctx context.Context, caller session.Caller, path string, yield func(TreeEvent, error) bool) (more bool, err error) {
	var conn *wire.Conn
	var watch *wire.TreeWatch
	backlog := &treeBacklog{root: path, events: []TreeEvent{{TreeMissed, path}}, news: chans.NewBell()}
	err = caller.Do(ctx, func(l *session.Link) (err error) {
		conn = l.Conn
		if !conn.HasTreeWatches() {
			return fmt.Errorf("%w: it has no persistent watches", ErrUnsupported)
		}
		watch = conn.WatchTree(path, backlog.add)
		if err = watch.Wait(ctx); err != nil {
			watch.Stop()
		}
		return err
	})
	if err != nil {
		return true, err
	}
	defer watch.Stop()
	ended := false
	for !ended {
		ended = chans.Closed(conn.Done())
		for event, ok := backlog.next(); ok && ctx.Err() == nil; event, ok = backlog.next() {
			if !yield(event, nil) {
				return false, nil
			}
		}
		select {
		case <-backlog.news:
		case <-conn.Done():
		case <-ctx.Done():
			ended = true
		}
	}
	return true, nil
}

const longestTreeBacklog = 1 << 16

// A treeBacklog has the events that a reader has not taken yet.
type treeBacklog struct {
	root string
	news chans.Bell

	mu     sync.Mutex
	events []TreeEvent
}

func (b *treeBacklog) add(kind wire.Event, path string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.events) == longestTreeBacklog {
		b.events = []TreeEvent{{TreeMissed, b.root}}
	}
	b.events = append(b.events, TreeEvent{TreeEventKind(kind), path})
	b.news.Ring()
}

func (b *treeBacklog) next() (event TreeEvent, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.events) == 0 {
		b.events = nil // This lets go of the memory of a burst.
		return event, false
	}
	event, b.events = b.events[0], b.events[1:]
	return event, true
}
