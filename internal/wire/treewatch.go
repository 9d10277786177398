package wire

import (
	"context"
	"slices"

	"github.com/zkdocent/docent/internal/syntax"
)

// A server before ZooKeeper 3.9 has one slot for each path, which a recursive watch and a
// one-shot watch take from each other. So the table keeps three rules for the root of a
// tree watch, on every version:
//
//  1. No one-shot watch on the root's data is set or removed. The tree's events serve
//     those subscribers.
//  2. When the tree watch has been added, the subscribers to the root's children fire.
//  3. It is removed with all other watches on the root, whose subscribers then fire.
const modeRecursive int32 = 1

// A TreeWatch is one subscription to every change of a node and of all below it. It lasts
// until it is stopped or the connection ends. It is told nothing of a node that the client
// may not read.
type TreeWatch struct {
	table  *watchTable
	shared *serverTree
	notify func(Event, string)
}

// A serverTree is one of the server's recursive watches, and those who share it.
// watchTable.mu guards it.
type serverTree struct {
	root        string
	subscribers []*TreeWatch
	adding      *Call
	set         bool // from the reply to its addition until the reply to its removal
}

// HasTreeWatches reports whether the server has persistent watches.
func (c *Conn) HasTreeWatches() bool { return c.features.persistentWatches }

// WatchTree needs HasTreeWatches. Ordinary requests that are sent afterwards reach the
// server behind it. Notify gets the user's path of each change. It runs on the read loop,
// before any later reply is delivered, and must neither block nor use the connection.
func (c *Conn) WatchTree(path string, notify func(Event, string)) *TreeWatch {
	t, root := &c.watches, c.config.resolve(Request{Path: path}).Path
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.trees == nil {
		t.trees = make(map[string]*serverTree)
	}
	if t.trees[root] == nil {
		t.trees[root] = t.addTree(root)
	}
	w := &TreeWatch{t, t.trees[root], notify}
	w.shared.subscribers = append(w.shared.subscribers, w)
	return w
}

// Wait waits until the server has set the watch, or says why it has not.
func (w *TreeWatch) Wait(ctx context.Context) error {
	_, err := w.shared.adding.Wait(ctx)
	return err
}

// Stop ends the subscription. Notify is not called after it has returned.
func (w *TreeWatch) Stop() {
	t, tree := w.table, w.shared
	t.mu.Lock()
	defer t.mu.Unlock()
	tree.subscribers = slices.DeleteFunc(tree.subscribers, func(other *TreeWatch) bool { return other == w })
	if len(tree.subscribers) > 0 || t.trees[tree.root] != tree {
		return
	}
	delete(t.trees, tree.root)
	t.conn.sendOwn(Ordinary, opcodeRemoveWatch, func(*Call, *decoder) {
		t.mu.Lock()
		defer t.mu.Unlock()
		tree.set = false
		t.fire(watchKey{tree.root, false}, nil)
		t.fire(watchKey{tree.root, true}, nil)
	}, tree.root, removeAll)
}

// addTree needs t.mu.
func (t *watchTable) addTree(root string) *serverTree {
	tree := &serverTree{root: root}
	tree.adding = t.conn.sendOwn(Ordinary, opcodeAddWatch, func(call *Call, _ *decoder) {
		t.mu.Lock()
		defer t.mu.Unlock()
		tree.set = call.err == nil
		if !tree.set && t.trees[root] == tree {
			delete(t.trees, root) // The next subscriber will ask again.
		}
		t.fire(watchKey{root, true}, nil)
	}, root, modeRecursive)
	return tree
}

// treeFor returns the tree watch that serves the subscribers to key, if any. It needs t.mu.
func (t *watchTable) treeFor(key watchKey) *serverTree {
	if key.children {
		return nil
	}
	return t.trees[key.path]
}

// notifyTrees needs t.mu.
func (t *watchTable) notifyTrees(kind Event, path string) {
	for dir := path; len(t.trees) > 0; dir = syntax.Parent(dir) {
		if tree := t.trees[dir]; tree != nil {
			for _, w := range tree.subscribers {
				w.notify(kind, t.conn.config.userPath(path))
			}
		}
		if len(dir) <= len("/") {
			return
		}
	}
}
