package owned

import (
	"fmt"

	"github.com/zkdocent/docent/internal/wire"
)

// An Op is what a user puts in a transaction. It may become several requests. The zero
// Op is refused.
type Op struct {
	kind    opKind
	request wire.Request // of a plainOp or a createNodeOp
	invalid error        // what is wrong with its arguments

	fences  []wire.Request // of a createNodeOp
	deliver func(*Node)    // of a createNodeOp
	nodes   []*Node        // of a guardOp or a releaseOp
	ended   func() error   // says why their user has let them go
	receipt *Receipt       // of a receiptOp
}

type opKind uint8

const (
	plainOp opKind = iota + 1
	createNodeOp
	guardOp
	releaseOp
	receiptOp
)

// PlainOp sends req as it is. If invalid is not nil, the transaction fails with that.
func PlainOp(req wire.Request, invalid error) Op {
	return Op{kind: plainOp, request: req, invalid: invalid}
}

// CreateNodeOp creates a named Node, which Multi passes to deliver before it succeeds. Each fence
// must be a check.
func CreateNodeOp(path string, data []byte, fences []Op, deliver func(*Node)) Op {
	create := wire.Request{Op: wire.Create, Path: path, Data: data, Mode: wire.Ephemeral}
	op := Op{kind: createNodeOp, request: create, deliver: deliver}
	for _, fence := range fences {
		if fence.request.Op != wire.Check {
			op.invalid = fmt.Errorf("%w: a fence must be a CheckOp", wire.ErrBadArguments)
		} else if err := fence.request.CheckPath(); err != nil {
			op.invalid = err
		}
		op.fences = append(op.fences, fence.request)
	}
	return op
}

// GuardOp lets the transaction commit only on the session of the nodes, and while they
// all stand. It is not sent at all if ended returns an error. Either way it fails with
// ErrLost.
func GuardOp(ended func() error, nodes ...*Node) Op {
	return Op{kind: guardOp, nodes: nodes, ended: ended}
}

// ReleaseOp guards the transaction with n, and deletes n in it.
func ReleaseOp(n *Node) Op { return Op{kind: releaseOp, nodes: []*Node{n}, ended: n.Err} }

// Op raises the receipt.
func (r *Receipt) Op() Op { return Op{kind: receiptOp, receipt: r} }

// Request returns what the user has asked for. It is zero for a guard, a release or a receipt.
func (op Op) Request() wire.Request { return op.request }

// A Result is what one Op returned.
type Result struct {
	wire.Reply
	Recovered bool // the reply was lost, and a receipt showed that the transaction was applied
}

// An OpError says which Op made a transaction fail.
type OpError struct {
	Index int
	Err   error
}

func (e *OpError) Error() string { return fmt.Sprintf("operation %d: %v", e.Index, e.Err) }
func (e *OpError) Unwrap() error { return e.Err }
