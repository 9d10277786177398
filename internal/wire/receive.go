package wire

import (
	"fmt"
	"slices"
	"time"
)

// receive acts on one frame from the server, and returns what the driver is to
// see of it, if anything. All that depends on wire order happens here.
func (c *Conn) receive(frame []byte, whole bool) ([]byte, error) {
	xid := int32At(frame, 4)
	if xid == xidEvent {
		kind, path, err := parseEvent(frame)
		if err == nil {
			c.watches.notify(kind, path)
		}
		return nil, err
	}

	call := c.takePending(xid)
	if call == nil {
		return nil, fmt.Errorf("reply to request %d, which was not sent", xid)
	}
	result := code(int32At(frame, 16))
	call.err = result.err(call.write)
	failedStep := 0
	if call.tx != nil && !call.tx.isBare() && result == codeOK {
		failedStep, result = parseMultiFailure(frame[replyHeaderEnd:])
		if result != codeOK {
			call.err = c.refusal(call, failedStep, result)
		}
	}
	if call.tx != nil && result != codeOK && failedStep < len(call.tx.steps) {
		c.noteRefusal(&call.tx.steps[failedStep], call.err)
	}
	if !whole {
		call.err = unanswered(call.write, fmt.Errorf("reply is %w: the limit is %d bytes", ErrTooLarge, maxReplySize))
		call.watch.Stop()
	}
	call.reply.Zxid = int64At(frame, 8)
	c.account(call, frameSize(frame))

	if call.watch != nil && (result == codeOK || result == codeNoNode && call.op == Exists) {
		c.watches.attach(call.watch, sighting{
			missing: result == codeNoNode, changed: lastChange(frame, call.op == Children), unchanged: call.reply.Zxid,
		})
		if whole {
			call.reply.Watch = call.watch
		}
	}
	if call.onReply != nil {
		call.finishOwn(frame[replyHeaderEnd:])
	}
	if result.endsSession() {
		c.Abort(errSessionGone)
	}

	switch {
	case call.op == 0:
		return nil, nil
	case !whole:
		return emptyReply(xid), nil
	}
	return frame, nil
}

// cutShort learns from the header of a reply that did not arrive whole. It may be so large that
// it has cost the connection, and then the next one must not ask for as much at once.
func (c *Conn) cutShort(header []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) > 0 && c.pending[0].xid == int32At(header, 4) {
		c.window.cutShort(c.pending[0], frameSize(header))
	}
}

func (c *Conn) takePending(xid int32) *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.pending, func(call *Call) bool { return call.xid == xid })
	if i < 0 {
		return nil
	}
	// Replies come in order, so this nearly always moves nothing.
	call := c.pending[i]
	copy(c.pending[1:], c.pending[:i])
	c.pending[0], c.pending = nil, c.pending[1:]
	return call
}

func (c *Conn) idle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.pending) == 0
}

// account notes what an answered call says about the link and the session.
func (c *Conn) account(call *Call, replySize int) {
	now := time.Now()
	c.mu.Lock()
	if call.priority != immediate {
		c.window.answered(call, replySize, now)
		*c.latencyOf(call) = now.Sub(call.evidence.sent)
	}
	if c.waiting[Ordinary].Len()+c.waiting[Ahead].Len() > 0 {
		c.unsent.Ring()
	}
	c.trimOutbox()
	if call.op != 0 || call.tx != nil || call.read != notARead {
		// Pings are left out, as their zxid may run ahead of the events sent so far.
		c.lastZxid = max(c.lastZxid, call.reply.Zxid)
	}
	if call.err == nil && call.op != auth { // A server takes credentials without noting the session.
		c.proof.answer(call.evidence, now)
	}
	advanced := call.err == nil && call.quorum && c.proof.commit(call.evidence)
	heard := c.proof.heard
	c.mu.Unlock()
	if advanced && c.config.OnHeard != nil {
		c.config.OnHeard(heard)
	}
}

// end winds the connection up, once the read loop has taken its last frame.
func (c *Conn) end(cause error) {
	c.abort(cause, true) // Unless the client has ended the connection, the server has hung up.
	c.failWaiting()
	c.watches.close()
	close(c.done)
}

// failOldest fails the oldest call that the ended connection left unanswered, and returns it.
// It returns nil if there is none.
func (c *Conn) failOldest() *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) == 0 {
		return nil
	}
	call := c.pending[0]
	c.pending = c.pending[1:]
	if call.err == nil { // Otherwise it was never sent.
		cause := c.err
		if c.blame {
			cause = fmt.Errorf("%w, while %w", c.err, errInFlight)
		}
		call.err = unanswered(call.write, cause)
		c.leftWrite = c.leftWrite || call.write
	}
	if call.onReply != nil {
		call.finish()
	}
	return call
}
