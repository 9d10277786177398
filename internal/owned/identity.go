package owned

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/sequence"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
)

// A transaction can check that a path exists, but not which node stands there. Nor does
// the session settle that: an operator can delete a node, and a server with local
// sessions lets an expired session go on writing. So a guard tells its node from a later
// one of the same name in one of three ways:
//
//   - A ticket's name is never used again.
//   - A node from CreateNodeOp may have fences, which whoever takes the path next breaks.
//   - Any other node needs an identityProof.

// markedVersion is the version of a node from CreateNodeOp. It tells it from one that
// a client which knows of no fences, such as Curator, has put in its place.
const markedVersion = 1

// version returns the version that a guard requires of the node.
func (n *Node) version() int32 {
	if n.receipt == nil {
		return wire.AnyVersion
	}
	return markedVersion
}

// fenceChecks returns the checks that go with a guard of a node from CreateNodeOp.
func (n *Node) fenceChecks() []wire.Request {
	if n.receipt == nil {
		return nil
	}
	return append(slices.Clip(n.fences), checkRequest(n.receipt.node))
}

func checkRequest(n *Node) wire.Request {
	return wire.Request{Op: wire.Check, Path: n.path, Version: wire.AnyVersion}
}

// probeRequest creates a child of dir that the same transaction is to delete. A
// server refuses it to a session that has expired, whatever else it allows.
func probeRequest(dir string, mode wire.Mode) wire.Request {
	return wire.Request{Op: wire.Create, Path: syntax.Child(dir, "_probe-"+rand.Text()+"-"), Mode: mode}
}

// numberedProbe returns two steps that change nothing, and fail unless next is the number of
// dir's next child.
func numberedProbe(dir string, next int64) (create, remove wire.Request) {
	create = probeRequest(dir, wire.EphemeralSequential)
	return create, deleteRequest(fmt.Sprintf("%s%0*d", create.Path, sequence.Digits, next), wire.AnyVersion)
}

// errSiblingCreated means that an identityProof has failed, and must be made again.
var errSiblingCreated = errors.New("a sibling of the guarded node was created meanwhile")

// proofRetries spreads out holders whose proofs keep failing each other.
var proofRetries = retry.Exponential(time.Millisecond, retry.WithMaxDelay(100*time.Millisecond))

// An identityProof reads that a node is the guarded one, and has the transaction prove
// that no child has been created under its parent since. For that the transaction creates
// a sequential child there, and deletes it by the number that it must have got. Numbers
// restart with the parent, so a receipt under it keeps it from being replaced.
type identityProof struct {
	caller   session.Caller
	locked   *Node // whose proving semaphore it has
	receipts []*Receipt
}

// addTo adds the steps of the proof, if any guard needs one. They go behind the
// transaction's receipt and ahead of the user's steps, which may create siblings too.
func (p *identityProof) addTo(ctx context.Context, tx *transaction) error {
	byParent := make(map[string][]step)
	for _, s := range tx.steps {
		if s.role != guardStep || s.node.naming != named || len(s.node.fences) > 0 {
			continue
		}
		if p.locked == nil { // One holder's proofs run one at a time, or they would fail each other.
			if s.node.proving.Acquire(ctx, 1) != nil {
				return p.caller.Interruption(ctx)
			}
			p.locked = s.node
		}
		dir := syntax.Parent(s.node.path)
		byParent[dir] = append(byParent[dir], s)
	}
	at := 0
	if tx.receipt != nil {
		at = 1
	}
	for dir, guards := range byParent {
		steps, err := p.stepsFor(ctx, dir, guards)
		if err != nil {
			return err
		}
		tx.steps = slices.Insert(tx.steps, at, steps...)
	}
	return nil
}

func (p *identityProof) stepsFor(ctx context.Context, dir string, guards []step) ([]step, error) {
	// The transaction may have a loan already, so this one must not wait for the pool.
	first := guards[0]
	receipt, err := first.node.registry.receipts.take(ctx, p.caller, dir, wire.Request{})
	if errors.Is(err, wire.ErrNoNode) {
		return nil, first.explain(wire.ErrNoNode)
	} else if err != nil {
		return nil, err
	}
	p.receipts = append(p.receipts, receipt)

	// The parent is read first, so that any later change fails the proof.
	reads := []wire.Request{{Op: wire.Exists, Path: dir}}
	for _, guard := range guards {
		reads = append(reads, wire.Request{Op: wire.Exists, Path: guard.node.path})
	}
	stats := make([]wire.Stat, len(reads))
	err = p.caller.Do(ctx, func(l *session.Link) error {
		for i, call := range l.Conn.SendTogether(reads...) {
			reply, err := call.Wait(ctx)
			stats[i] = reply.Stat
			if errs.Ignore(err, wire.ErrNoNode) != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, guard := range guards {
		if stats[i+1].Czxid != guard.node.czxid {
			return nil, guard.explain(wire.ErrNoNode)
		}
	}
	next := sequence.Next(stats[0].ChildVersion, stats[0].NumChildren)
	if next >= sequence.Last {
		return nil, fmt.Errorf("%q has run out of sequence numbers, which a guard needs", dir)
	}
	create, remove := numberedProbe(dir, next)
	return []step{
		{request: checkRequest(receipt.node), op: first.op, role: proofStep, receipt: receipt},
		{request: create, op: first.op, role: proofStep},
		{request: remove, op: first.op, role: proofStep},
	}, nil
}

// end is called once the transaction has been answered.
func (p *identityProof) end() {
	for _, r := range p.receipts {
		r.node.registry.receipts.giveBack(r)
	}
	if p.locked != nil {
		p.locked.proving.Release(1)
	}
}
