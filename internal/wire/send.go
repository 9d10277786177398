package wire

import (
	"cmp"
	"container/list"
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

// A flight is calls that are sent together or not at all.
type flight struct {
	calls    []*Call
	priority Priority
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
	req = c.config.resolve(req)
	call := &Call{
		conn: c, request: &req, write: req.writes(), quorum: req.needsQuorum(), awaited: req.Awaited,
		priority: req.Priority, size: req.bodySize(), read: req.readKind(), done: make(chan struct{}),
	}
	call.err = cmp.Or(checkSize(call.size, c.config.MaxRequestSize), c.checkTransactionSize(&req, call.size))
	if !req.isTransaction() {
		call.op = req.Op
	}
	if req.Watch {
		call.watch = c.watches.newWatch(watchKey{req.Path, req.Op == Children}, req.OnFire)
	}
	return call
}

// submit encodes calls on the caller's goroutine if nobody waits ahead of them and the
// window has room. Otherwise it leaves them to the write loop.
func (c *Conn) submit(calls []*Call, priority Priority) {
	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	c.mu.Lock()
	goes := priority == immediate ||
		c.waiting[Ahead].Len()+c.waiting[priority].Len() == 0 && c.hasRoom(calls, priority)
	if !goes {
		f := &flight{calls: calls, priority: priority}
		for _, call := range calls {
			call.flight = f
		}
		c.queue(f)
	}
	c.mu.Unlock()
	if goes {
		c.encode(calls)
	}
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
	for {
		c.sendMu.Lock()
		f := c.nextFlight()
		if f == nil {
			c.sendMu.Unlock()
			return
		}
		c.encode(f.calls)
		c.sendMu.Unlock()
	}
}

func (c *Conn) nextFlight() *flight {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := cmp.Or(c.waiting[Ahead].Front(), c.waiting[Ordinary].Front())
	if first == nil || c.err != nil {
		return nil
	}
	f := first.Value.(*flight)
	if !c.hasRoom(f.calls, f.priority) {
		return nil
	}
	c.dequeue(f)
	return f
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
		call.fail(cmp.Or(call.err, err))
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
		if call.watch != nil {
			c.watches.route(call.watch)
		}
		c.codec.submit(call)
	}
}
