package wire

import (
	"errors"
	"slices"
	"time"

	"github.com/zkdocent/docent/internal/syntax"
)

// A server's cost is mostly for each request, and little for each node that a request names. So
// flights that wait at the same time, and are marked as Shared, travel as a group: their writes in one
// transaction, and behind that their reads in a multi-read for each kind.
//
// A transaction is applied whole or not at all. If the servers refuse a group's, no member gets a
// verdict from it. Each gets errSplit, and its caller sends it again.

const (
	// groupSize bounds the bytes of a group's requests, far below any server's limit. A larger
	// request gains nothing from company, and must not end the connection under others.
	groupSize = 64 << 10

	// groupWrites bounds how many callers one refusal can hold up.
	groupWrites = 128

	// mostPassed bounds the search for a group's members, so that a long queue costs no more for each.
	mostPassed = 32

	// refusalMemory is how long writes travel alone after one like them has been refused.
	refusalMemory = 10 * time.Second
)

var errSplit = errors.New("the request that the call shared with others has failed")

// A group is the calls of neighbouring flights, by the request that they will share.
type group struct {
	writes []*Call
	reads  [listRead + 1][]*Call // by kind

	size     int                 // of the requests
	cost     int                 // to the window
	numbered map[string]struct{} // the directories in which it creates a sequential node
}

// takeGroup takes the flights that can travel with first out of their queue. It needs c.mu.
//
// Whoever sends a shared flight waits for it, so it can pass the reads and shared flights of others.
// It never passes a write that is not shared, which its own caller may have sent without waiting.
func (c *Conn) takeGroup(first *flight) *group {
	g := new(group)
	g.add(first, &c.window)
	room := c.window.room(first.priority, time.Now())
	passed := 0
	next := c.waiting[first.priority].Front()
	for next != nil && passed < mostPassed {
		f := next.Value.(*flight)
		next = next.Next()
		switch {
		case f.shared && c.fits(g, f, room):
			c.dequeue(f)
			g.add(f, &c.window)
		case f.shared || !f.calls[0].quorum:
			passed++
		default:
			return g
		}
	}
	return g
}

// fits needs c.mu.
func (c *Conn) fits(g *group, f *flight, room int) bool {
	size, cost := g.size, g.cost
	for _, call := range f.calls {
		size += partHeaderSize + call.size
		cost += c.window.cost(call)
		if call.read != notARead {
			if len(g.reads[call.read]) >= c.readsPerRequest(call.read) {
				return false
			}
			continue
		}
		// The nodes of one transaction have the same czxid, and two tickets of a line need different tokens.
		if _, taken := g.numbered[call.request.numberedDir()]; taken || len(g.writes) == groupWrites {
			return false
		}
	}
	return size <= min(groupSize, c.config.MaxRequestSize/2) && cost <= room
}

func (g *group) add(f *flight, w *window) {
	for _, call := range f.calls {
		g.size += partHeaderSize + call.size
		g.cost += w.cost(call)
		if call.read != notARead {
			g.reads[call.read] = append(g.reads[call.read], call)
			continue
		}
		g.writes = append(g.writes, call)
		if dir := call.request.numberedDir(); dir != "" {
			if g.numbered == nil {
				g.numbered = make(map[string]struct{})
			}
			g.numbered[dir] = struct{}{}
		}
	}
}

// numberedDir returns the directory in which a write creates a sequential node, if it does.
func (r *Request) numberedDir() string {
	for step := range r.steps {
		if step.Op == Create && step.Mode.Sequential() {
			return syntax.Parent(step.Path)
		}
	}
	return ""
}

// encodeGroup needs c.sendMu. The reads go behind the writes, as they do in each flight.
func (c *Conn) encodeGroup(g *group) {
	if len(g.writes) > 1 {
		c.encode([]*Call{c.sharedWrite(g.writes)})
	} else if len(g.writes) == 1 {
		c.encode(g.writes)
	}
	for _, reads := range [][]*Call{g.reads[listRead], g.reads[dataRead]} {
		if len(reads) > 1 && c.features.multiRead {
			c.encode([]*Call{c.sharedRead(reads)})
			continue
		}
		for i := range reads {
			c.encode(reads[i : i+1])
		}
	}
}

// sharedWrite returns the call that carries the steps of all the members, and hands each its part of the reply.
func (c *Conn) sharedWrite(members []*Call) *Call {
	req := &Request{Op: Multi, Priority: members[0].priority, group: true}
	for _, member := range members {
		req.Ops = slices.AppendSeq(req.Ops, member.request.stepValues)
	}
	call := c.newResolvedCall(req)
	call.onFinish = func() {
		results := call.reply.Results
		for _, member := range members {
			if call.err == nil {
				results = member.takeResults(results)
				member.reply.Zxid = call.reply.Zxid
			}
			member.end(memberErr(call.err))
		}
	}
	return call
}

// sharedRead returns the multi-read for members of one kind, which hands each its part of the reply.
func (c *Conn) sharedRead(members []*Call) *Call {
	paths := make([]string, len(members))
	for i, member := range members {
		paths[i] = member.request.Path
	}
	call := c.newMultiRead(members[0].read, paths)
	call.onFinish = func() {
		for i, member := range members {
			if call.err != nil {
				member.end(memberErr(call.err))
				continue
			}
			member.reply = call.parts[i].Reply
			member.end(call.parts[i].err)
		}
	}
	return call
}

// memberErr returns what the outcome of a shared request means to each member. A lost connection
// concerns them all, but any other error may be the fault of one.
func memberErr(err error) error {
	if err == nil || (Unserved | InDoubt).Covers(err) {
		return err
	}
	return errSplit
}

// A writeKind is the writes that a server is likely to refuse for the same reason, since it is a
// directory's ACL that decides who may create and delete its children.
type writeKind struct {
	op  Op
	dir string
}

func kindOf(step *Request) writeKind { return writeKind{step.Op, syntax.Parent(step.Path)} }

// mayShare reports whether a resolved request can travel in a group.
func (c *Conn) mayShare(call *Call) bool {
	req := call.request
	if req == nil || !req.Shared || call.err != nil || call.size > groupSize/8 || c.isLocalSession() {
		return false
	}
	if call.write {
		for step := range req.steps {
			if c.refused.has(kindOf(step)) {
				return false
			}
		}
	}
	return true
}

// noteRefusal keeps the writes that are like a refused one out of groups for a while, so that a caller
// who keeps being refused does not keep holding the others up. A missing or present parent is only a
// wrong guess, which the caller corrects.
func (c *Conn) noteRefusal(step *Request, refusal error) {
	wrongGuess := errors.Is(refusal, ErrNoNode) || errors.Is(refusal, ErrNodeExists) && !step.createsEphemeral()
	if !wrongGuess && !errors.Is(refusal, ErrNotEmpty) {
		c.refused.add(kindOf(step))
	}
}
