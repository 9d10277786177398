package memserver

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/zktest/internal/jute"
)

// A transaction changes the tree at once, and keeps the events back until it commits. A step
// that fails has changed nothing. It lasts no longer than a hold of Server.mu.
type transaction struct {
	*Server
	conn   *conn // nil for the server's own
	now    time.Time
	undo   []func()
	events []event
}

// begin uses up a zxid, as a write does that fails.
func (s *Server) begin(c *conn) *transaction {
	s.zxid++
	return &transaction{Server: s, conn: c, now: time.Now()}
}

func (tx *transaction) commit() {
	for _, e := range tx.events {
		tx.trigger(e)
		if n := tx.reapable[e.path]; n != nil {
			tx.planReaping(n)
		}
	}
}

func (tx *transaction) rollBack() {
	for _, undo := range slices.Backward(tx.undo) {
		undo()
	}
}

// edit is called before a change to n's fields.
func (tx *transaction) edit(n *node) {
	before := *n
	tx.undo = append(tx.undo, func() { *n = before })
}

// apply reads one step and performs it. Its checks come in ZooKeeper's order, which decides
// the error of a step that has several faults.
func (tx *transaction) apply(op opcode, d *jute.Decoder) (body, code) {
	var step func() (body, code)
	path := d.Text()
	switch op {
	case opCreate, opCreate2, opCreateContainer, opCreateTTL:
		data, list, mode, ttl := bytes.Clone(d.Bytes()), decodeACL(d), d.Int32(), int64(0)
		if op == opCreateTTL {
			ttl = d.Int64()
		}
		step = func() (body, code) { return tx.create(path, data, list, mode, ttl, op != opCreate) }
	case opDelete:
		version := d.Int32()
		step = func() (body, code) { return nil, tx.delete(path, version) }
	case opDeleteContainer:
		step = func() (body, code) { return nil, tx.deleteContainer(path) }
	case opSetData:
		data, version := bytes.Clone(d.Bytes()), d.Int32()
		step = func() (body, code) { return tx.setData(path, data, version) }
	case opSetACL:
		list, version := decodeACL(d), d.Int32()
		step = func() (body, code) { return tx.setACL(path, list, version) }
	case opCheck:
		version := d.Int32()
		step = func() (body, code) {
			_, result := tx.findAt(path, permRead, version)
			return nil, result
		}
	}
	if step == nil || d.Short() {
		return nil, marshallingError
	}
	return step()
}

func matches(wanted, version int32) bool { return wanted == -1 || wanted == version }

func (tx *transaction) findAt(path string, perm, version int32) (*node, code) {
	if syntax.ValidatePath(path) != nil {
		return nil, badArguments
	}
	n, result := tx.conn.find(path, perm)
	if result == ok && !matches(version, n.version) {
		return nil, badVersion
	}
	return n, result
}

// The modes of a create.
const (
	persistent int32 = iota
	ephemeral
	persistentSequential
	ephemeralSequential
	container
	withTTL
	sequentialWithTTL
)

// maxTTLMillis is what ZooKeeper can store, in 40 bits.
const maxTTLMillis = 1<<40 - 1

func (tx *transaction) create(path string, data []byte, list []acl, mode int32, ttlMillis int64, withStat bool) (body, code) {
	if mode < persistent || mode > sequentialWithTTL || (mode >= withTTL) != (ttlMillis > 0) || ttlMillis > maxTTLMillis ||
		!strings.HasPrefix(path, "/") {
		return nil, badArguments
	}
	list, result := tx.conn.resolve(list)
	if result != ok {
		return nil, result
	}
	parent, result := tx.conn.find(syntax.Parent(path), permCreate)
	if result != ok {
		return nil, result
	}
	if mode == persistentSequential || mode == ephemeralSequential || mode == sequentialWithTTL {
		path += fmt.Sprintf("%010d", parent.creations)
	}
	switch {
	case syntax.ValidatePath(path) != nil:
		return nil, badArguments
	case tx.nodes[path] != nil:
		return nil, nodeExists
	case parent.owner != nil:
		return nil, noChildrenForEphemerals
	}
	n := &node{
		data: data, acl: list, children: newChildList(), container: mode == container, ttl: time.Duration(ttlMillis) * time.Millisecond,
		czxid: tx.zxid, mzxid: tx.zxid, pzxid: tx.zxid, ctime: tx.now, mtime: tx.now,
	}
	if mode == ephemeral || mode == ephemeralSequential {
		n.owner = tx.conn.session
	}
	tx.changeChild(path, n, nodeCreated)
	parent.creations++
	tx.link(path, n, parent.children.placeFor(baseName(path)))
	tx.undo = append(tx.undo, func() { tx.unlink(path, n) })
	if withStat || n.container {
		return body{path, n.stat()}, ok
	}
	return body{path}, ok
}

// deletable is false of the server's own nodes, and of a path that has no parent.
func deletable(path string) bool {
	own := []string{"/", "/zookeeper", "/zookeeper/config", "/zookeeper/quota"}
	return strings.HasPrefix(path, "/") && !slices.Contains(own, path)
}

func (tx *transaction) delete(path string, version int32) code {
	if !deletable(path) {
		return badArguments
	}
	_, result := tx.conn.find(syntax.Parent(path), permDelete)
	switch n := tx.nodes[path]; {
	case result != ok:
		return result
	case n == nil:
		return noNode
	case !matches(version, n.version):
		return badVersion
	case n.children.len() > 0:
		return notEmpty
	}
	tx.remove(path)
	return ok
}

// deleteContainer is meant for ZooKeeper's own reaper, so it asks for no permission and takes plain nodes too.
func (tx *transaction) deleteContainer(path string) code {
	n := tx.nodes[path]
	switch {
	case !deletable(path):
		return badArguments
	case n == nil:
		return noNode
	case n.children.len() > 0:
		return notEmpty
	case n.owner != nil:
		return badVersion
	}
	tx.remove(path)
	return ok
}

// remove deletes a node that has no children.
func (tx *transaction) remove(path string) {
	n := tx.nodes[path]
	tx.changeChild(path, n, nodeDeleted)
	place := tx.unlink(path, n)
	tx.undo = append(tx.undo, func() { tx.link(path, n, place) })
}

func (tx *transaction) changeChild(path string, child *node, kind eventKind) {
	dir := syntax.Parent(path)
	parent := tx.nodes[dir]
	tx.edit(parent)
	parent.pzxid = tx.zxid
	tx.events = append(tx.events, event{kind, path, child.acl}, event{childrenChanged, dir, parent.acl})
}

func baseName(path string) string { return path[strings.LastIndex(path, "/")+1:] }

// link puts a node into the tree, at that place among its siblings.
func (tx *transaction) link(at string, n *node, place int) {
	tx.nodes[at] = n
	tx.nodes[syntax.Parent(at)].children.insert(baseName(at), place)
	if n.owner != nil {
		n.owner.ephemerals[at] = struct{}{}
	} else if n.container || n.ttl > 0 {
		tx.reapable[at] = n
	}
}

// unlink returns the place that the node had among its siblings.
func (tx *transaction) unlink(at string, n *node) int {
	delete(tx.nodes, at)
	delete(tx.reapable, at)
	if n.owner != nil {
		delete(n.owner.ephemerals, at)
	}
	return tx.nodes[syntax.Parent(at)].children.remove(baseName(at))
}

func (tx *transaction) setData(path string, data []byte, version int32) (body, code) {
	n, result := tx.findAt(path, permWrite, version)
	if result != ok {
		return nil, result
	}
	tx.edit(n)
	n.data, n.version, n.mzxid, n.mtime = data, n.version+1, tx.zxid, tx.now
	tx.events = append(tx.events, event{dataChanged, path, n.acl})
	return body{n.stat()}, ok
}

func (tx *transaction) setACL(path string, list []acl, version int32) (body, code) {
	if syntax.ValidatePath(path) != nil {
		return nil, badArguments
	}
	list, result := tx.conn.resolve(list)
	if result != ok {
		return nil, result
	}
	n, result := tx.conn.find(path, permAdmin)
	if result != ok {
		return nil, result
	} else if !matches(version, n.aversion) {
		return nil, badVersion
	}
	tx.edit(n)
	n.acl, n.aversion = list, n.aversion+1
	return body{n.stat()}, ok
}
