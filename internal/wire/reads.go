package wire

import "fmt"

const (
	// batchReplySize is how large the reply to a multi-read is meant to be.
	batchReplySize = 64 << 10

	// largestBatchReply is how large it can be if every node turns out as large as a node
	// may be. That allows 64 nodes under ZooKeeper's default limit, and more save little.
	largestBatchReply = maxReplySize / 2
)

// readsPerRequest returns how many reads of a kind one multi-read should have. It needs c.mu.
func (c *Conn) readsPerRequest(kind readKind) int {
	return min(c.window.batchSize(kind, batchReplySize), largestBatchReply/c.config.MaxRequestSize)
}

// newMultiRead returns a call that reads each of the server's paths, with no watch.
func (c *Conn) newMultiRead(kind readKind, paths []string) *Call {
	var body encoded
	for _, path := range paths {
		body = appendPartHeader(body, partOpcodes[kind], false)
		body = appendRead(body, path)
	}
	call := c.newOwnCall(Ordinary, opcodeMultiRead, decodeParts, appendPartHeader(body, opcodeError, true))
	call.read = kind
	call.batch = len(paths)
	return call
}

// sendRead sends a shared read that has found no company. It needs c.sendMu.
func (c *Conn) sendRead(call *Call) {
	body := appendRead(make(encoded, 0, call.size), call.request.Path)
	call.request = nil
	call.onReply = func(call *Call, body *decoder) {
		if call.err == nil {
			call.reply.decodeRead(body, call.read)
		}
	}
	c.enqueue(call, encodeFrame(nextXid(), partOpcodes[call.read], body))
}

func appendRead(body encoded, path string) encoded {
	const noWatch = 0
	return append(appendBuffer(body, path), noWatch)
}

func (r *Reply) decodeRead(body *decoder, kind readKind) {
	if kind == dataRead {
		r.Data = body.bytes()
		r.Stat = body.stat()
	} else {
		r.Children = body.strings()
	}
}

// A part is the outcome of one read of a multi-read.
type part struct {
	Reply
	err error
}

// The opcodes that a multi-read can hold.
var partOpcodes = [...]int32{dataRead: 4, listRead: 8}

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
		case partOpcodes[call.read]:
			p.decodeRead(body, call.read)
		default:
			if p.err = code(body.int32()).err(false); p.err == nil {
				call.err = fmt.Errorf("unreadable reply: a read has a result of type %d", opcode)
			}
		}
	}
}
