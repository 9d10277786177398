package wire

import (
	"cmp"
	"net"
	"time"
)

// smallWrite fits in the send buffer of any TCP socket that is empty.
const smallWrite = 4 << 10

// An outbox has the frames that are yet to be written. Conn.mu guards it.
type outbox struct {
	data, spare []byte
	frames      int
	writing     bool
}

// Send puts req on the wire behind every request sent before it. It waits for
// no I/O, and does not use req's slices after it has returned.
func (c *Conn) Send(req Request) *Call {
	defer c.flush()
	return c.submit(req)
}

// SendAll is Send for each request in turn, in as few writes as it can.
func (c *Conn) SendAll(requests ...Request) []*Call {
	const headStart = 32 // the server can work on these while the rest are encoded
	defer c.flush()
	calls := make([]*Call, len(requests))
	for i := range requests {
		if i > 0 && i%headStart == 0 {
			c.flush()
		}
		calls[i] = c.submit(requests[i])
	}
	return calls
}

func (c *Conn) submit(req Request) *Call {
	req = c.config.resolve(req)
	call := &Call{op: req.Op, write: req.writes(), quorum: req.needsQuorum(), done: make(chan struct{})}
	if err := cmp.Or(req.checkSize(c.config.MaxRequestSize), req.checkTransactionSize(&c.config)); err != nil {
		return call.fail(err)
	}
	if req.Watch {
		call.watch = c.watches.newWatch(watchKey{req.Path, req.Op == Children})
	}

	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	err := c.Err()
	if err == nil {
		call.ephemeralSize, err = c.config.Ephemerals.admit(&req, transactionLimit(c.config.MaxRequestSize))
	}
	if err != nil {
		return call.fail(err)
	}
	c.codec.submit(req, call)
	return call
}

// sendOwn sends a request that the driver lacks, and does not block. The fields are
// those of encodeFrame. If a reply comes, onReply gets it before the call is done.
func (c *Conn) sendOwn(opcode int32, onReply func(*Call, []byte), fields ...any) *Call {
	call := &Call{onReply: onReply, done: make(chan struct{})}
	c.post(call, encodeFrame(append([]any{int32(xidOwn), opcode}, fields...)...))
	return call
}

// post sends a frame for which no caller waits.
func (c *Conn) post(call *Call, frame []byte) {
	c.enqueue(call, frame)
	c.unsent.Ring()
}

// enqueue records call as unanswered, and puts its frame in the outbox.
func (c *Conn) enqueue(call *Call, frame []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	call.xid = int32At(frame, 4)
	if c.err != nil && call.onReply != nil { // the driver may have stopped
		call.fail(c.err)
		return
	}
	c.pending = append(c.pending, call)
	if c.err != nil {
		call.err = c.err // never sent, so its outcome is known
		c.codec.refused.Ring()
		return
	}
	call.evidence = c.proof.send(time.Now())
	out := &c.outbox
	out.data, out.frames = append(out.data, frame...), out.frames+1
	if call.watch != nil {
		// The driver could never forget a watch, so it is not told of any. The
		// flag is the last byte of each request that has one.
		out.data[len(out.data)-1] = 1
	}
}

// flush writes the outbox itself if that cannot block, which saves waking a
// goroutine: the server has answered, and so has read, all that went before.
func (c *Conn) flush() {
	_, tcp := c.socket.(*net.TCPConn)
	if !tcp || !c.write(func() bool { return len(c.pending) == c.outbox.frames && len(c.outbox.data) <= smallWrite }) {
		c.unsent.Ring()
	}
}

// writeLoop keeps a full socket from blocking callers, and sends whatever has
// gathered meanwhile in one write.
func (c *Conn) writeLoop() {
	for {
		select {
		case <-c.unsent:
			c.write(func() bool { return true })
		case <-c.done:
			return
		}
	}
}

// write empties the outbox into the socket if allowed, which runs under c.mu,
// says so. It reports false if it leaves the frames to the write loop.
func (c *Conn) write(allowed func() bool) bool {
	out := &c.outbox
	c.mu.Lock()
	if out.writing || out.frames == 0 { // a writer looks again when it is done
		c.mu.Unlock()
		return true
	}
	if !allowed() {
		c.mu.Unlock()
		return false
	}
	batch := out.data
	*out = outbox{data: out.spare[:0], writing: true}
	c.mu.Unlock()

	if _, err := c.socket.Write(batch); err != nil {
		c.Abort(err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if out.spare, out.writing = batch, false; out.frames > 0 {
		c.unsent.Ring()
	}
	return true
}
