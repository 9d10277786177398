package wire

import (
	"cmp"
	"container/list"
	"slices"
	"time"
)

// A Priority says where a request goes when the window is full.
type Priority uint8

const (
	// Ordinary requests wait in the order of the calls to Send.
	Ordinary Priority = iota
	// Ahead requests, such as releases, wait only for each other.
	Ahead
	// immediate requests are small and few, and the window does not count them. They
	// keep the session alive, or end it.
	immediate
)

// headStart is how many requests of a series go out ahead, so that the server can work on
// them while the rest are encoded.
const headStart = 32

const (
	// busyCalls is how many calls a connection has in flight before shared ones look for company.
	busyCalls = 2
	// companyWait is about the longest that they wait for it, so a long link has many groups in flight.
	companyWait = 500 * time.Microsecond
)

// A flight is calls that are sent together or not at all.
type flight struct {
	calls    []*Call
	priority Priority
	shared   bool          // it can travel in a group
	element  *list.Element // in its queue, while it waits; Conn.mu guards it
}

// Send puts req on the wire as soon as the window has room for it. It does not block.
// The connection may use req's slices until [Call.Wait] has returned.
func (c *Conn) Send(req Request) *Call { return c.SendTogether(req)[0] }

// SendAll is Send for each request in turn, in as few writes as it can. Wait for every
// call or withdraw it.
func (c *Conn) SendAll(requests ...Request) []*Call {
	defer c.flush()
	calls := make([]*Call, len(requests))
	for i, req := range requests {
		if i > 0 && i%headStart == 0 {
			c.flush()
		}
		calls[i] = c.newCall(req)
		c.submit(calls[i:i+1], req.Priority)
	}
	return calls
}

// SendTogether is SendAll for a few requests that make no sense apart. They are sent at
// the same time, and to withdraw one withdraws them all.
func (c *Conn) SendTogether(requests ...Request) []*Call {
	defer c.flush()
	calls := make([]*Call, len(requests))
	for i, req := range requests {
		calls[i] = c.newCall(req)
	}
	c.submit(calls, requests[0].Priority)
	return calls
}

// newCall resolves and checks req. A refusal is in the call's err.
func (c *Conn) newCall(req Request) *Call {
	resolved := c.config.resolve(req)
	call := c.newResolvedCall(&resolved)
	if req.Shared {
		asked := req
		call.asked = &asked
	}
	return call
}

func (c *Conn) newResolvedCall(req *Request) *Call {
	call := &Call{
		conn: c, request: req, write: req.writes(), quorum: req.needsQuorum(), awaited: req.Awaited,
		priority: req.Priority, size: req.bodySize(), read: req.readKind(), done: make(chan struct{}),
	}
	call.err = cmp.Or(checkSize(call.size, c.config.MaxRequestSize), c.checkTransactionSize(req, call.size))
	if !req.isTransaction() && !req.Shared {
		call.op = req.Op
	}
	if req.Watch {
		call.watch = c.watches.newWatch(watchKey{req.Path, req.Op == Children}, req.OnFire)
	}
	return call
}

// submit encodes calls on the caller's goroutine if nobody waits ahead of them and the
// window has room. Otherwise it leaves them to the write loop.
//
// It leaves it the shared calls of a busy connection too, so that they can find company. If a reply is
// about to come, it does not even wake the write loop, since that reply will.
func (c *Conn) submit(calls []*Call, priority Priority) {
	shared := !slices.ContainsFunc(calls, func(call *Call) bool { return !c.mayShare(call) })
	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	c.mu.Lock()
	seeksCompany := shared && c.window.calls >= busyCalls
	first := c.waiting[Ahead].Len() == 0 && (priority != Ordinary || c.waiting[Ordinary].Len() == 0)
	if priority == immediate || first && !seeksCompany && c.hasRoom(calls, priority) {
		c.mu.Unlock()
		c.encode(calls)
		return
	}
	defer c.mu.Unlock()
	f := &flight{calls: calls, priority: priority, shared: shared}
	for _, call := range calls {
		call.flight = f
	}
	c.queue(f)
	if !shared || !c.expectsReply() {
		c.unsent.Ring()
	}
}

// expectsReply reports whether the oldest call in flight should be answered within companyWait, going
// by how long the last of its kind took. It needs c.mu.
func (c *Conn) expectsReply() bool {
	for _, call := range c.pending {
		if call.priority != immediate {
			return time.Since(call.evidence.sent)+companyWait >= *c.latencyOf(call)
		}
	}
	return false
}

// latencyOf needs c.mu.
func (c *Conn) latencyOf(call *Call) *time.Duration {
	if call.quorum {
		return &c.writeLatency
	}
	return &c.readLatency
}

// hasRoom needs c.mu.
func (c *Conn) hasRoom(calls []*Call, priority Priority) bool {
	if c.singly != nil && c.window.calls > 0 {
		return false
	}
	return (priority == Ahead || !c.paused) && c.window.admits(calls, priority, time.Now())
}

// queue needs c.mu.
func (c *Conn) queue(f *flight) {
	if c.err != nil {
		f.fail(c.err)
		return
	}
	f.element = c.waiting[f.priority].PushBack(f)
}

// sendWaiting is the write loop's. It encodes the flights that the window has room for.
func (c *Conn) sendWaiting() {
	for c.sendNext() {
	}
}

// sendNext encodes the next flight, with those that can share its requests. It reports whether there was one.
func (c *Conn) sendNext() bool {
	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	f, g := c.takeNext()
	switch {
	case g != nil:
		c.encodeGroup(g)
	case f != nil:
		c.encode(f.calls)
	}
	return f != nil
}

// takeNext returns the flight whose time has come, if any. If that is shared, it also returns its group.
func (c *Conn) takeNext() (*flight, *group) {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := cmp.Or(c.waiting[Ahead].Front(), c.waiting[Ordinary].Front())
	if first == nil || c.err != nil {
		return nil, nil
	}
	f := first.Value.(*flight)
	if !c.hasRoom(f.calls, f.priority) {
		return nil, nil
	}
	c.dequeue(f)
	if !f.shared || c.singly != nil {
		return f, nil
	}
	return f, c.takeGroup(f)
}

// dequeue needs c.mu.
func (c *Conn) dequeue(f *flight) {
	c.waiting[f.priority].Remove(f.element)
	f.element = nil
}

// withdraw fails f with err, unless it has left its queue. Either way the connection no
// longer uses the slices of its requests afterwards.
func (c *Conn) withdraw(f *flight, err error) {
	c.sendMu.Lock() // This waits until a flight that has just left its queue has been encoded.
	defer c.sendMu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.element != nil {
		c.dequeue(f)
		f.fail(err)
		c.unsent.Ring() // The next flight may be small enough for the window.
	}
}

// failWaiting is called when the connection has ended.
func (c *Conn) failWaiting() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.waiting {
		for c.waiting[i].Len() > 0 {
			f := c.waiting[i].Front().Value.(*flight)
			c.dequeue(f)
			f.fail(c.err)
		}
	}
}

func (f *flight) fail(err error) {
	for _, call := range f.calls {
		call.end(cmp.Or(call.err, err))
	}
}

// encode needs c.sendMu. It puts the frames of a flight in the outbox, or fails all its calls
// if one is refused.
func (c *Conn) encode(calls []*Call) {
	if calls[0].request == nil {
		c.enqueue(calls[0], calls[0].frame)
		return
	}
	err := c.Err()
	for _, call := range calls {
		err = cmp.Or(call.err, err)
	}
	if err == nil {
		err = c.config.Ephemerals.admit(calls, transactionLimit(c.config.MaxRequestSize))
	}
	if err != nil {
		(&flight{calls: calls}).fail(err)
		return
	}
	for _, call := range calls {
		if call.request.isTransaction() {
			c.sendTransaction(call)
			continue
		}
		if call.request.Shared {
			c.sendRead(call)
			continue
		}
		if call.watch != nil {
			c.watches.route(call.watch)
		}
		c.codec.submit(call)
	}
}
