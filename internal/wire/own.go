package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// The driver encodes the reads that it has. Transactions, and the requests that it lacks, are this
// package's own: an opcode, the fields of encodeFrame, and a function that reads the reply. They
// pass through the same window and outbox, and the driver sees nothing of them.
const (
	opcodeError           int32 = -1 // of a step that has failed, and of the end of a multi
	opcodeCreate          int32 = 1
	opcodeDelete          int32 = 2
	opcodeSet             int32 = 5
	opcodeCheck           int32 = 13
	opcodeMulti           int32 = 14
	opcodeCreateWithStat  int32 = 15
	opcodeRemoveWatch     int32 = 18
	opcodeCreateContainer int32 = 19
	opcodeCreateTTL       int32 = 21
	opcodeMultiRead       int32 = 22
	opcodeSetWatches      int32 = 101
	opcodeGetEphemerals   int32 = 103
	opcodeAddWatch        int32 = 106
	opcodeWhoAmI          int32 = 107
	opcodeCloseSession    int32 = -11
)

var ownRequests atomic.Uint32 // so far, in this process

// nextXid numbers an own request, far above the driver's. The numbers go on from one connection
// to the next, because a server would take the verdict on a late write for that on a waiting one
// of the same session and number.
func nextXid() int32 {
	const first = 1 << 30
	return int32(first + ownRequests.Add(1)%first)
}

// A replyFunc gets the reply to an own request, whose verdict is in call.err. It runs on the
// read loop, so in wire order, and must not block. If no reply comes, it is not called.
type replyFunc func(call *Call, body *decoder)

func (c *Conn) newOwnCall(priority Priority, opcode int32, onReply replyFunc, fields ...any) *Call {
	frame := encodeFrame(append([]any{nextXid(), opcode}, fields...)...)
	return &Call{conn: c, frame: frame, size: len(frame), priority: priority, onReply: onReply, done: make(chan struct{})}
}

// sendOwn sends an own request that nobody can withdraw. It takes no lock but c.mu, so the
// read loop and the watch table can call it.
func (c *Conn) sendOwn(priority Priority, opcode int32, onReply replyFunc, fields ...any) *Call {
	call := c.newOwnCall(priority, opcode, onReply, fields...)
	if priority == immediate {
		c.enqueue(call, call.frame)
	} else {
		c.mu.Lock()
		c.queue(&flight{calls: []*Call{call}, priority: priority})
		c.mu.Unlock()
	}
	c.unsent.Ring()
	return call
}

// finishOwn is called by the read loop.
func (call *Call) finishOwn(body []byte) {
	d := decoder{rest: body}
	call.onReply(call, &d)
	call.err = cmp.Or(call.err, d.err)
	call.finish()
}

// features are what a server can do beyond ZooKeeper 3.5.
type features struct {
	multiRead, persistentWatches bool
	unknown                      bool // it has said that it does not know the question
}

// old reports whether the server may be from before ZooKeeper 3.6.
func (f features) old() bool { return !f.multiRead }

// DetectFeatures asks the server whether it has multi-read and persistent watches, which the
// connection otherwise does without. Wait for the call before the connection is used for
// anything that matters, because a server that does not know the question hangs up. Then
// the call fails with ErrConnectionLost.
func (c *Conn) DetectFeatures() *Call {
	const unusedPath = "/zookeeper/docent"
	var added error
	c.sendOwn(Ordinary, opcodeAddWatch, func(call *Call, _ *decoder) {
		added, c.features.unknown = call.err, errors.Is(call.err, ErrUnsupported)
	}, unusedPath, modeRecursive)
	return c.sendOwn(Ordinary, opcodeRemoveWatch, func(call *Call, _ *decoder) {
		call.err = nil
		switch {
		case added == nil:
			c.features = features{multiRead: true, persistentWatches: true}
		case errors.Is(added, codeMarshalling.err(false)): // The server's watch manager is WatchManagerOptimized.
			c.features = features{multiRead: true}
		case c.features.unknown:
			call.err = fmt.Errorf("%w: %w", ErrConnectionLost, added)
		default:
			call.err = added
		}
	}, unusedPath, removeAll)
}

// ServerIsOld reports whether the server of a closed connection has said that it does not know
// the question of DetectFeatures.
func (c *Conn) ServerIsOld() bool { return c.features.unknown }

// An Identity is a name that a server knows a client by.
type Identity struct{ Scheme, ID string }

// WhoAmI returns the identities of the connection.
func (c *Conn) WhoAmI(ctx context.Context) ([]Identity, error) {
	if c.features.old() { // A server without multi-read also lacks whoAmI, and would hang up on it.
		return nil, ErrUnsupported
	}
	var identities []Identity
	call := c.sendOwn(Ordinary, opcodeWhoAmI, func(call *Call, body *decoder) {
		if call.err == nil {
			identities = decodeList(body, func() Identity { return Identity{body.string(), body.string()} })
		}
	})
	if _, err := call.Wait(ctx); err != nil {
		return nil, err
	}
	return identities, nil
}
