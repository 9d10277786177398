package wire

import (
	"fmt"
	"slices"
)

// A transaction is how a Create, a Delete, a Set or a Multi travels: as a multi that also checks
// the session's badge. This package encodes it, because the driver's multi can hold neither
// a container nor a node with a TTL.
//
// The check comes last in a Multi, and first in a group or any other write, by which zktest tells them apart.
type transaction struct {
	steps []Request
	check int // the index of the step that checks the badge, or -1
	first int // the index of the request's first step
	ops   int // how many Ops the request has
}

func newTransaction(req, badgeCheck *Request) *transaction {
	tx := &transaction{steps: make([]Request, 0, len(req.Ops)+2), check: -1, ops: len(req.Ops)}
	for step := range req.steps {
		tx.steps = append(tx.steps, *step)
	}
	if badgeCheck == nil || !req.writes() {
		return tx
	}
	if req.Op == Multi && !req.group {
		tx.check = tx.ops
	} else {
		tx.check, tx.first = 0, 1
	}
	tx.steps = slices.Insert(tx.steps, tx.check, *badgeCheck)
	return tx
}

// sendTransaction needs c.sendMu.
func (c *Conn) sendTransaction(call *Call) {
	call.tx = newTransaction(call.request, c.badgeCheck)
	call.request = nil
	call.onReply = c.readTransaction
	opcode, body := call.tx.encode(make(encoded, 0, call.size))
	c.enqueue(call, encodeFrame(nextXid(), opcode, body))
}

// isBare reports whether the transaction is a single write with no check, which travels as itself.
// A server that allows a session no ephemeral nodes says so only of such a request.
func (tx *transaction) isBare() bool { return tx.ops == 0 && len(tx.steps) == 1 }

func (tx *transaction) encode(body encoded) (opcode int32, _ encoded) {
	if tx.isBare() {
		return tx.steps[0].opcode(), appendFields(body, &tx.steps[0])
	}
	for i := range tx.steps {
		body = appendPartHeader(body, tx.steps[i].opcode(), false)
		body = appendFields(body, &tx.steps[i])
	}
	return opcodeMulti, appendPartHeader(body, opcodeError, true)
}

func appendFields(body encoded, step *Request) encoded {
	body = appendBuffer(body, step.Path)
	if step.Op == Create || step.Op == Set {
		body = appendBuffer(body, step.Data)
	}
	if step.Op != Create {
		return bigEndian.AppendUint32(body, uint32(step.Version))
	}
	body = bigEndian.AppendUint32(body, uint32(len(step.ACL)))
	for _, entry := range step.ACL {
		body = bigEndian.AppendUint32(body, uint32(entry.Perms))
		body = appendBuffer(body, entry.Scheme)
		body = appendBuffer(body, entry.ID)
	}
	body = bigEndian.AppendUint32(body, uint32(step.Mode))
	if step.TTL > 0 {
		body = bigEndian.AppendUint64(body, uint64(step.TTL.Milliseconds()))
	}
	return body
}

// opcode is for a step of a transaction.
func (r *Request) opcode() int32 {
	switch {
	case r.Op == Delete:
		return opcodeDelete
	case r.Op == Set:
		return opcodeSet
	case r.Op == Check:
		return opcodeCheck
	case r.Mode == Container:
		return opcodeCreateContainer
	case r.TTL > 0:
		return opcodeCreateTTL
	default:
		return opcodeCreate
	}
}

// refusal returns the error of the step that has failed the transaction.
func (c *Conn) refusal(call *Call, index int, result code) error {
	tx := call.tx
	switch {
	case index == tx.check && (result == codeNoNode || result == codeBadVersion):
		return c.loseBadge()
	case index != tx.check && index-tx.first < tx.ops:
		return &MultiError{index - tx.first, result.err(call.write)}
	default:
		return result.err(call.write)
	}
}

// readTransaction gives the reply the form of the request, as if the check had not been there.
func (c *Conn) readTransaction(call *Call, body *decoder) {
	if call.err != nil {
		return
	}
	tx := call.tx
	results := tx.decode(body)
	if body.err != nil {
		call.err = unanswered(call.write, body.err)
		return
	}
	c.config.Ephemerals.record(tx.steps, results)
	for i := range results {
		if results[i].Path != "" {
			results[i].Path = c.config.userPath(results[i].Path)
		}
	}
	if tx.check >= 0 {
		results = slices.Delete(results, tx.check, tx.check+1)
	}
	call.setResults(results, tx.ops)
}

// takeResults gives a member of a group the results of its own steps, and returns the rest.
func (call *Call) takeResults(results []Reply) (rest []Reply) {
	ops := len(call.request.Ops)
	steps := ops
	if call.request.Op != Multi {
		steps++
	}
	call.setResults(results[:steps], ops)
	return results[steps:]
}

// setResults takes a result for each step of a request that has that many Ops.
func (call *Call) setResults(results []Reply, ops int) {
	call.reply.Results = results[:ops:ops]
	if len(results) > ops { // The request is no Multi, so it is the last step itself.
		call.reply.Path, call.reply.Stat = results[ops].Path, results[ops].Stat
	}
}

// decode reads the reply to a transaction that has succeeded.
func (tx *transaction) decode(body *decoder) []Reply {
	if tx.isBare() {
		return []Reply{decodeResult(body, tx.steps[0].opcode())}
	}
	results := make([]Reply, len(tx.steps))
	for i := range results {
		opcode := body.int32()
		body.take(boolSize + intSize)
		results[i] = decodeResult(body, opcode)
	}
	return results
}

func decodeResult(body *decoder, opcode int32) (result Reply) {
	switch opcode {
	case opcodeCreate:
		result.Path = body.string()
	case opcodeCreateWithStat, opcodeCreateContainer, opcodeCreateTTL:
		result.Path = body.string()
		body.stat()
	case opcodeSet:
		result.Stat = body.stat()
	case opcodeDelete, opcodeCheck: // These have no result.
	default:
		body.err = fmt.Errorf("unreadable reply: a step has a result of type %d", opcode)
	}
	return result
}
