package wire

import (
	"context"
	"errors"
	"fmt"
)

const (
	// batchReplySize is how large the reply to a multi-read is meant to be.
	batchReplySize = 64 << 10

	// largestBatchReply is how large it can be if every node turns out as large as a node
	// may be. That allows 64 nodes under ZooKeeper's default limit, and more save little.
	largestBatchReply = maxReplySize / 2

	// mostBatches bounds the calls, each with a goroutine, that one ReadAll has under way.
	mostBatches = 1024
)

// ReadAll sends n reads in order, as fast as the window allows, and passes each one's outcome
// to answer in that order. Neighbours that are unwatched Gets, or unwatched Children, share
// a multi-read if the server has that. A listing may therefore come without its stat.
//
// It returns an error if ctx ends or a read fails as [Unserved]. Then the reads
// that have had no answer leave no watch.
func (c *Conn) ReadAll(ctx context.Context, n int, request func(i int) Request, answer func(i int, reply Reply, err error)) error {
	var calls []*Call // These are unanswered, and the oldest is first.
	defer func() {
		Withdraw(calls)
		for _, call := range calls {
			call.watch.Stop()
		}
	}()
	sent, answered := 0, 0
	for answered < n {
		// A batch is sized when it can be sent, so that it knows of the replies so far.
		for sent < n && len(calls) < mostBatches && (len(calls) == 0 || !c.isWaiting(calls[len(calls)-1])) {
			call := c.newBatch(sent, n, request)
			c.submit([]*Call{call}, Ordinary)
			calls = append(calls, call)
			sent += call.reads()
			if len(calls)%headStart == 0 {
				c.flush()
			}
		}
		c.flush()

		call := calls[0]
		reply, err := call.Wait(ctx)
		if Unserved.Covers(err) || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			// Any other error is the server's answer about the nodes.
			return err
		}
		for i := range call.reads() {
			if call.batch > 0 && err == nil {
				answer(answered, call.parts[i].Reply, call.parts[i].err)
			} else {
				answer(answered, reply, err)
			}
			answered++
		}
		calls[0] = nil
		calls = calls[1:]
	}
	return nil
}

func (c *Conn) isWaiting(call *Call) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return call.flight != nil && call.flight.element != nil
}

// A part is the outcome of one read of a multi-read.
type part struct {
	Reply
	err error
}

// The opcodes that a multi-read can hold.
var partOpcodes = [...]int32{dataRead: 4, listRead: 8}

// newBatch returns a call for the request at from, and for as many after it as can share it.
func (c *Conn) newBatch(from, end int, request func(int) Request) *Call {
	first := request(from)
	kind := first.readKind()
	if kind == notARead || !c.features.multiRead {
		return c.newCall(first)
	}
	c.mu.Lock()
	most := min(c.window.batchSize(kind, batchReplySize), largestBatchReply/c.config.MaxRequestSize, end-from)
	c.mu.Unlock()

	var body encoded
	count := 0
	for ; count < most; count++ {
		req := c.config.resolve(request(from + count))
		if req.Op != first.Op || req.Watch || len(body)+len(req.Path) > c.config.MaxRequestSize/2 {
			break
		}
		// The zero asks for no watch.
		body = append(appendBuffer(appendPartHeader(body, partOpcodes[kind], false), req.Path), 0)
	}
	if count < 2 {
		return c.newCall(first)
	}
	call := c.newOwnCall(Ordinary, opcodeMultiRead, decodeParts, appendPartHeader(body, opcodeError, true))
	call.read, call.batch = kind, count
	return call
}

func appendPartHeader(body encoded, opcode int32, last bool) encoded {
	done := byte(0)
	if last {
		done = 1
	}
	const noError = 1<<32 - 1
	return bigEndian.AppendUint32(append(bigEndian.AppendUint32(body, uint32(opcode)), done), noError)
}

func decodeParts(call *Call, body *decoder) {
	if call.err != nil {
		return
	}
	call.parts = make([]part, call.batch)
	for i := range call.parts {
		p, opcode := &call.parts[i], body.int32()
		body.take(boolSize + intSize)
		switch opcode {
		case partOpcodes[dataRead]:
			p.Data, p.Stat = body.bytes(), body.stat()
		case partOpcodes[listRead]:
			p.Children = body.strings()
		default:
			if p.err = code(body.int32()).err(false); p.err == nil {
				call.err = fmt.Errorf("unreadable reply: a read has a result of type %d", opcode)
			}
		}
	}
}
