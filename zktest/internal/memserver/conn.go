package memserver

import (
	"bufio"
	"slices"
	"strings"

	"github.com/zkdocent/docent/zktest/internal/jute"
	"github.com/zkdocent/docent/zktest/internal/pipe"
)

// maxRequest is ZooKeeper's default for jute.maxbuffer. A server hangs up on a longer frame.
const maxRequest = 1<<20 - 1

// A conn is one client's connection. Server.mu guards it.
type conn struct {
	server  *Server
	socket  *pipe.Conn // whose writes never block
	ended   bool
	session *session // nil before the handshake
	digests []string // its identities of that scheme
	watches map[watchKey]struct{}
}

func (c *conn) serve() {
	s, requests := c.server, bufio.NewReader(c.socket)
	if word := jute.PeekWord(requests); word != "" {
		c.answerWord(word)
		return
	}
	ended := false
	for !ended {
		frame, err := jute.Read(requests, maxRequest)
		s.mu.Lock()
		if err == nil {
			s.received++
		}
		switch {
		case err != nil, c.ended:
			c.hangUp()
		case c.session == nil:
			s.handshake(c, frame.Decoder())
		default:
			c.answer(frame.Decoder())
		}
		ended = c.ended
		s.mu.Unlock()
	}
}

func (c *conn) send(fields ...any) {
	c.server.sent++
	_, _ = c.socket.Write(jute.New(fields...)) // It fails only once the connection has ended.
}

// hangUp drops the connection's watches, and leaves its session alive.
func (c *conn) hangUp() {
	for key := range c.watches {
		c.unwatch(key)
	}
	c.ended = true
	delete(c.server.conns, c)
	_ = c.socket.Close()
}

func (c *conn) answer(d *jute.Decoder) {
	xid, op := d.Int32(), d.Int32()
	if op != opAuth && op != opSASL { // ZooKeeper answers these before it looks at the session
		c.session.touch()
	}
	reply, result := c.perform(op, d)
	if result != ok {
		reply = nil
	}
	c.send(xid, c.server.zxid, result, reply)
	if op == opCloseSession || result == unimplemented || result == authFailed {
		c.hangUp()
	}
}

func (c *conn) perform(op opcode, d *jute.Decoder) (body, code) {
	switch op {
	case opCreate, opCreate2, opCreateContainer, opCreateTTL, opDelete, opDeleteContainer, opSetData, opSetACL:
		tx := c.server.begin(c)
		defer tx.commit()
		return tx.apply(op, d)
	case opMulti:
		return c.multi(d)
	case opExists, opGetData, opGetChildren, opGetChildren2:
		return c.read(op, d.Text(), d.Bool())
	case opMultiRead:
		return c.multiRead(d)
	case opGetACL:
		return c.getACL(d.Text())
	case opGetEphemerals:
		return c.getEphemerals(d.Text()), ok
	case opGetAllChildrenNumber:
		return c.countDescendants(d)
	case opAddWatch:
		return c.addWatch(d.Text(), d.Int32())
	case opCheckWatches:
		_, result := c.findWatches(d)
		return nil, result
	case opRemoveWatches:
		return nil, c.removeWatches(d)
	case opSetWatches, opSetWatches2:
		c.setWatches(d, op == opSetWatches2)
		return nil, ok
	case opAuth:
		_, scheme, credentials := d.Int32(), d.Text(), d.Text()
		return nil, c.authenticate(scheme, credentials)
	case opWhoAmI:
		return c.whoAmI(), ok
	case opSASL: // as a server answers that has no logins
		return body{[]byte(nil)}, ok
	case opReconfig:
		return nil, c.refuseReconfig(d)
	case opSync:
		return body{d.Text()}, ok
	case opCloseSession:
		c.server.closeSession(c.session)
		return nil, ok
	case opPing:
		return nil, ok
	}
	return nil, unimplemented // as ZooKeeper 3.9.3 also answers a check outside a multi
}

// refuseReconfig answers as a server does by default. The refusal uses up a zxid, like any failed write.
func (c *conn) refuseReconfig(d *jute.Decoder) code {
	_, _, _, _ = d.Text(), d.Text(), d.Text(), d.Int64() // who joins, who leaves, all members, and the version
	if d.Short() {
		return marshallingError
	}
	c.server.zxid++
	return reconfigDisabled
}

func (c *conn) read(op opcode, path string, watch bool) (body, code) {
	n, result := c.find(path, permRead)
	kind := dataWatch
	if op == opGetChildren || op == opGetChildren2 {
		kind = childWatch
	}
	if watch && (result == ok || result == noNode && op == opExists) {
		c.watch(watchKey{path, kind})
	}
	switch {
	case result != ok:
		return nil, result
	case op == opExists:
		return body{n.stat()}, ok
	case op == opGetData:
		return body{n.data, n.stat()}, ok
	case op == opGetChildren:
		return body{n.children.names}, ok
	}
	return body{n.children.names, n.stat()}, ok
}

// find returns a node on which c has any of perms.
func (c *conn) find(path string, perms int32) (*node, code) {
	switch n := c.server.nodes[path]; {
	case n == nil:
		return nil, noNode
	case !c.may(perms, n.acl):
		return nil, noAuth
	default:
		return n, ok
	}
}

// multiRead ignores the watch flags, as ZooKeeper does.
func (c *conn) multiRead(d *jute.Decoder) (parts body, _ code) {
	for {
		op, done, _ := d.Int32(), d.Bool(), d.Int32()
		switch {
		case done:
			return append(parts, endOfParts), ok
		case d.Short(), op != opGetData && op != opGetChildren:
			return nil, marshallingError
		}
		path, _ := d.Text(), d.Bool()
		reply, result := c.read(op, path, false)
		parts = append(parts, part(op, result, reply))
	}
}

func (c *conn) getEphemerals(prefix string) body {
	var paths []string
	for path := range c.session.ephemerals {
		if strings.HasPrefix(path, prefix) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return body{paths}
}

func (c *conn) countDescendants(d *jute.Decoder) (body, code) {
	path := d.Text()
	if d.Short() {
		return nil, marshallingError
	}
	_, result := c.find(path, permRead)
	if result != ok {
		return nil, result
	}
	prefix := strings.TrimSuffix(path, "/") + "/"
	var count int32
	for other := range c.server.nodes {
		if other != path && strings.HasPrefix(other, prefix) {
			count++
		}
	}
	return body{count}, ok
}

// multi applies all its steps or none. Its failure is in the parts, and not in the reply's code.
func (c *conn) multi(d *jute.Decoder) (parts body, _ code) {
	tx, failedAt, failure := c.server.begin(c), 0, ok
	for {
		op, done, _ := d.Int32(), d.Bool(), d.Int32()
		if done {
			break
		}
		if op == opDeleteContainer { // which is no step of a multi
			tx.rollBack()
			return nil, marshallingError
		}
		reply, result := tx.apply(op, d) // also behind a failure, since that is how its fields are passed over
		if result == marshallingError {
			tx.rollBack()
			return nil, result
		}
		if failure == ok && result != ok {
			failedAt, failure = len(parts), result
		}
		if op == opCreateContainer || op == opCreateTTL || op == opCreate && len(reply) > 1 {
			op = opCreate2
		}
		parts = append(parts, part(op, result, reply))
	}
	if failure == ok {
		tx.commit()
		return append(parts, endOfParts), ok
	}
	tx.rollBack()
	for i := range parts {
		parts[i] = errorPart(ok)
		if i > failedAt {
			parts[i] = errorPart(runtimeInconsistency)
		}
	}
	parts[failedAt] = errorPart(failure)
	return append(parts, endOfParts), ok
}
