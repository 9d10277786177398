package wire

import (
	"net"
	"runtime"
	"time"
)

const (
	// smallWrite fits in the send buffer of any TCP socket that is empty.
	smallWrite = 4 << 10

	// progressWrite is the part of a large batch whose writing shows that the link moves.
	progressWrite = 128 << 10

	// idleBuffer is the largest buffer that a connection keeps with nothing in flight.
	idleBuffer = 256 << 10
)

// An outbox has the frames that the window has let through, until they are written.
// Conn.mu guards it.
type outbox struct {
	data, spare []byte
	frames      int
	writing     bool // someone is writing the frames that came before these
}

// enqueue records call as unanswered, and puts its frame in the outbox. From here on the
// call counts as sent.
func (c *Conn) enqueue(call *Call, frame []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	call.xid, call.frame = int32At(frame, 4), nil
	if c.err != nil && call.onReply != nil { // The driver may have stopped, and then nothing would answer the call.
		call.end(c.err)
		return
	}
	c.pending = append(c.pending, call)
	if c.err != nil {
		call.err = c.err // The call was never sent, so its outcome is known.
		c.codec.refused.Ring()
		return
	}
	call.evidence = c.proof.send(time.Now())
	if call.priority != immediate {
		c.window.sent(call)
	}
	out := &c.outbox
	out.data, out.frames = append(out.data, frame...), out.frames+1
	if call.watch != nil && call.watch.tree == nil {
		// The driver could never forget a watch, so it is not told of any. The
		// flag is the last byte of each request that has one.
		out.data[len(out.data)-1] = 1
	}
}

// flush writes the outbox itself if that cannot block, which saves waking a
// goroutine: the server has answered, and so has read, all that went before.
func (c *Conn) flush() {
	_, tcp := c.socket.(*net.TCPConn)
	cannotBlock := func() bool { return tcp && len(c.pending) == c.outbox.frames && len(c.outbox.data) <= smallWrite }
	if !c.write(cannotBlock) {
		c.unsent.Ring()
	}
}

// writeLoop keeps a full socket from blocking callers. It sends the calls that have
// waited for the window, and whatever else has gathered, in one write.
func (c *Conn) writeLoop() {
	for {
		select {
		case <-c.unsent:
			runtime.Gosched() // This lets the callers who were answered together share a write.
			c.sendWaiting()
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
	if out.writing || out.frames == 0 { // Whoever is writing looks for more frames when it is done.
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

	c.writeBatch(batch)

	c.mu.Lock()
	defer c.mu.Unlock()
	out.spare, out.writing = batch, false
	if out.frames > 0 {
		c.unsent.Ring()
	}
	c.trimOutbox()
	return true
}

// writeBatch counts only large parts as progress, since the socket of a dead link goes
// on taking small ones for a long time.
func (c *Conn) writeBatch(batch []byte) {
	for len(batch) > 0 {
		n, err := c.socket.Write(batch[:min(len(batch), progressWrite)])
		if err != nil {
			c.abort(err, true)
			return
		}
		batch = batch[n:]
		if n == progressWrite {
			c.watchdog.noteWrite()
		}
	}
}

// trimOutbox gives back the memory of a burst once that is over. It needs c.mu.
func (c *Conn) trimOutbox() {
	if out := &c.outbox; len(c.pending) == 0 && cap(out.data)+cap(out.spare) > idleBuffer {
		out.data, out.spare = nil, nil
	}
}
