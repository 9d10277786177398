package mirror

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/internal/wire"
)

// reads is a set of the requests that a node is in need of.
type reads uint8

const (
	readData reads = 1 << iota
	readStat       // The data is read afterwards if the stat shows that it has changed.
	readNames

	// compareChildren asks that the child counts in the node's stat be compared with the known children.
	compareChildren
)

// A trackedNode is a root, or a node that a listing or an event has named. Any but a root
// is dropped when a read finds it missing.
type trackedNode struct {
	path     string
	parent   *trackedNode // nil for a root
	children map[string]*trackedNode
	wanted   reads
	dropped  bool

	entry *client.Entry // nil if it is missing, or has not been read yet
	shown *client.Entry // as of the last commit

	// toldCreations counts the creations of children that the tree watch has reported. untoldCreations
	// is how many more the node's stat showed when the two were last compared.
	toldCreations, untoldCreations int64

	dataWatch, listWatch *wire.Watch // with one-shot watches only
}

func (n *trackedNode) readable() bool { return n.entry != nil && n.entry.Err == nil }

func (n *trackedNode) unwatch() {
	n.dataWatch.Stop()
	n.listWatch.Stop()
	n.dataWatch, n.listWatch = nil, nil
}

// walk yields n and all below it, parents first.
func (n *trackedNode) walk(yield func(*trackedNode) bool) bool {
	if !yield(n) {
		return false
	}
	for _, child := range n.children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// A nodeTree is a mirror's working copy, and what must be read to bring it up to date. It
// belongs to the copier's goroutine.
type nodeTree struct {
	scope   Scope
	roots   []*trackedNode
	oneShot bool                // there is no tree watch, so each read sets a one-shot watch
	onFire  func(string, reads) // is called when such a watch fires

	wanting    []*trackedNode // those whose wanted is not empty, parents first
	changed    []*trackedNode // since the last commit, in order
	unreadable map[*trackedNode]struct{}

	unauditedParents, unaudited []*trackedNode // what is left of the audit's two rotations
}

func newNodeTree(scope Scope, paths []string, onFire func(string, reads)) *nodeTree {
	t := &nodeTree{scope: scope, onFire: onFire, unreadable: make(map[*trackedNode]struct{})}
	for _, path := range paths {
		t.roots = append(t.roots, &trackedNode{path: path})
	}
	return t
}

func (t *nodeTree) all(yield func(*trackedNode) bool) {
	for _, root := range t.roots {
		if !root.walk(yield) {
			return
		}
	}
}

// unwatch stops all watches and clears the pending reads. The next connection reads every node again.
func (t *nodeTree) unwatch() {
	for n := range t.all {
		n.unwatch()
		n.wanted = 0
	}
	t.wanting = nil
}

// lists reports whether the children of n are in scope.
func (t *nodeTree) lists(n *trackedNode) bool {
	return t.scope == ScopeTree || t.scope != ScopeNode && n.parent == nil
}

func (t *nodeTree) want(n *trackedNode, r reads) {
	if n.wanted == 0 {
		t.wanting = append(t.wanting, n)
	}
	n.wanted |= r
}

// notice takes in that the node at path has changed, which may be how it first hears of it.
func (t *nodeTree) notice(path string, told notice) {
	n := t.roots[slices.IndexFunc(t.roots, func(root *trackedNode) bool { return t.scope.includes(root.path, path) })]
	for name := range strings.FieldsFuncSeq(path[len(n.path):], func(r rune) bool { return r == '/' }) {
		if n.entry == nil { // The root seemed to be missing, so an ACL may have hidden its creation.
			t.want(n, readData)
		}
		n = t.child(n, name)
	}
	t.want(n, told.reads)
	if n.parent != nil {
		n.parent.toldCreations += told.creations
	}
}

// child returns n's child of that name, which is to be read if it is new.
func (t *nodeTree) child(n *trackedNode, name string) *trackedNode {
	child := n.children[name]
	if child == nil {
		if n.children == nil {
			n.children = make(map[string]*trackedNode)
		}
		child = &trackedNode{path: syntax.Child(n.path, name), parent: n}
		n.children[path.Base(child.path)] = child // The key shares the memory of the path, and not of a listing.
		t.want(child, readData)
	}
	return child
}

// setChildren takes in a listing.
func (t *nodeTree) setChildren(n *trackedNode, names []string) {
	if n.children == nil && len(names) > 0 {
		n.children = make(map[string]*trackedNode, len(names))
	}
	for _, name := range names {
		t.child(n, name)
	}
	if len(n.children) == len(names) {
		return
	}
	slices.Sort(names)
	for name, child := range n.children {
		if _, listed := slices.BinarySearch(names, name); !listed {
			t.setMissing(child)
		}
	}
}

// setMissing takes in that n does not exist, and so nothing below it does.
func (t *nodeTree) setMissing(n *trackedNode) {
	t.setEntry(n, nil)
	t.setChildren(n, nil)
	if n.parent != nil {
		n.dropped = true
		n.unwatch()
		delete(n.parent.children, path.Base(n.path))
	}
}

// setEntry keeps the entry that readers have if the new one says the same.
func (t *nodeTree) setEntry(n *trackedNode, entry *client.Entry) {
	if sameEntry(n.shown, entry) {
		entry = n.shown
	}
	if entry != n.entry {
		n.entry = entry
		t.changed = append(t.changed, n)
	}
	if entry != nil && entry.Err != nil {
		t.unreadable[n] = struct{}{}
	} else {
		delete(t.unreadable, n)
	}
}

// takeChanges returns what differs from the last commit. A nil entry is a removal.
func (t *nodeTree) takeChanges() iter.Seq2[string, *client.Entry] {
	changed := t.changed
	t.changed = nil
	return func(yield func(string, *client.Entry) bool) {
		for _, n := range changed {
			if n.entry != n.shown {
				n.shown = n.entry
				if !yield(n.path, n.entry) {
					return
				}
			}
		}
	}
}

// verify asks whether n's data has changed. A small node is cheaper to read whole, in a
// multi-read, than to ask about in a request of its own.
func (t *nodeTree) verify(n *trackedNode) {
	const smallNode = 1 << 10
	if n.readable() && (t.oneShot || len(n.entry.Data) > smallNode) {
		t.want(n, readStat|compareChildren)
	} else {
		t.want(n, readData|compareChildren)
	}
}

// recheck asks for a node's data and children, since anything about it may have changed. A node with
// no known children is listed only if its stat shows some.
func (t *nodeTree) recheck(n *trackedNode) {
	t.verify(n)
	if t.lists(n) && (n.parent == nil || len(n.children) > 0) {
		t.want(n, readNames)
	}
}

func (t *nodeTree) doubtUnreadable() {
	for n := range t.unreadable {
		t.recheck(n)
	}
}

// audit looks for changes that an ACL has hidden from the tree watch. It reads a few nodes
// at a time, in rotation, so that its cost does not grow with the tree. Parents have a rotation
// of their own too, since their stats show a hidden creation or deletion.
func (t *nodeTree) audit() {
	t.auditSome(&t.unauditedParents, func(n *trackedNode) bool { return n.parent == nil || len(n.children) > 0 })
	t.auditSome(&t.unaudited, func(*trackedNode) bool { return true })
}

func (t *nodeTree) auditSome(rest *[]*trackedNode, takesPart func(*trackedNode) bool) {
	const auditSize = 128
	if len(*rest) == 0 {
		for n := range t.all {
			if takesPart(n) {
				*rest = append(*rest, n)
			}
		}
	}
	taken := 0
	for taken < auditSize && len(*rest) > 0 {
		n := (*rest)[0]
		(*rest)[0] = nil // The array must not keep a dropped node alive.
		*rest = (*rest)[1:]
		if !n.dropped {
			t.verify(n)
			taken++
		}
	}
}
