package owned

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// Multi applies all of ops or none, and returns a result for each. If one of them is
// at fault, the error is an [*OpError].
func Multi(ctx context.Context, caller session.Caller, ops []Op) ([]Result, error) {
	for retries := 0; ; retries++ {
		tx := transaction{caller: caller, ops: ops}
		if results, err := tx.run(ctx); !errors.Is(err, errSiblingCreated) {
			return results, err
		}
		chans.Sleep(ctx, proofRetries.Delay(retries)) // If ctx ends, the next try reports it.
	}
}

// A transaction is one try at a Multi. It turns each Op into steps, sends those, and
// turns a refused step back into an error of its Op.
type transaction struct {
	caller  session.Caller // pinned to a session by the first guard or receipt
	ops     []Op
	steps   []step
	receipt *Receipt
	changes nodeChanges
}

// A step is one request of the transaction.
type step struct {
	request wire.Request
	op      int // the index of the Op that it is for
	role    role
	node    *Node    // of a guardStep or a fenceStep
	receipt *Receipt // of a receiptStep, and of the proofStep that checks one
}

// A role says what it means when a step finds its node missing or changed.
type role uint8

const (
	plainStep   role = iota // just that
	receiptStep             // the receipt is gone
	guardStep               // the guarded node is gone, or is another's
	fenceStep               // the path of the guarded node has changed hands
	proofStep               // the guarded node must be read again; see identity.go
)

func (tx *transaction) run(ctx context.Context) ([]Result, error) {
	if err := tx.build(); err != nil {
		return nil, err
	}
	if len(tx.steps) == 0 {
		return nil, tx.caller.Interruption(ctx)
	}
	if err := tx.changes.begin(ctx, tx.receipt); err != nil {
		return nil, tx.explain(err)
	}
	proof := identityProof{caller: tx.caller}
	defer proof.end()
	if err := proof.addTo(ctx, tx); err != nil {
		tx.changes.conclude(0, err, false)
		return nil, tx.explain(err)
	}
	reply, err := tx.commit(ctx)
	if err != nil {
		return nil, tx.explain(err)
	}
	for _, c := range tx.changes.creates {
		tx.ops[c.op].deliver(c.node)
	}
	return tx.results(reply), nil
}

// build puts the receipt first. If that is gone, so may be what the rest needs, and the
// server names only the first failure.
func (tx *transaction) build() error {
	for _, receipts := range []bool{true, false} {
		for i, op := range tx.ops {
			if (op.kind == receiptOp) != receipts {
				continue
			}
			if err := tx.add(i, op); err != nil {
				return &OpError{i, err}
			}
		}
	}
	return nil
}

func (tx *transaction) add(i int, op Op) error {
	switch op.kind {
	case plainOp, createNodeOp:
		if err := cmp.Or(op.request.CheckPath(), op.invalid); err != nil {
			return err
		}
		tx.steps = append(tx.steps, step{request: op.request, op: i})
		if op.kind == plainOp {
			return nil
		}
		mark := wire.Request{Op: wire.Set, Path: op.request.Path, Data: op.request.Data, Version: markedVersion - 1}
		tx.steps = append(tx.steps, step{request: mark, op: i})
		return tx.changes.addCreate(i, op)
	case guardOp, releaseOp:
		return tx.addGuards(i, op)
	case receiptOp:
		return tx.addReceipt(i, op.receipt)
	}
	return fmt.Errorf("%w: the operation is empty", wire.ErrBadArguments)
}

func (tx *transaction) addReceipt(i int, r *Receipt) error {
	switch {
	case tx.receipt != nil:
		return fmt.Errorf("%w: a transaction takes one receipt", wire.ErrBadArguments)
	case r.spent, r.unusable:
		return fmt.Errorf("%w: the receipt is used up; call UseReceipt for each transaction", wire.ErrBadArguments)
	}
	tx.receipt = r
	tx.steps = append(tx.steps, step{request: r.raise(applied), op: i, role: receiptStep, receipt: r})
	return tx.pin(r.node.Session())
}

func (tx *transaction) addGuards(i int, op Op) error {
	if err := op.ended(); errors.Is(err, errs.ErrLost) {
		return err
	} else if err != nil {
		return op.nodes[0].lostError(err)
	}
	for _, n := range op.nodes {
		if err := cmp.Or(n.guardErr(), tx.pin(n.Session())); err != nil {
			return err
		}
		guard := wire.Request{Op: wire.Check, Path: n.path, Version: n.version()}
		if op.kind == releaseOp {
			guard.Op = wire.Delete
			tx.changes.releases = append(tx.changes.releases, n)
		}
		tx.steps = append(tx.steps, step{request: guard, op: i, role: guardStep, node: n})
		for _, check := range n.fenceChecks() {
			tx.steps = append(tx.steps, step{request: check, op: i, role: fenceStep, node: n})
		}
	}
	return nil
}

// pin keeps the transaction from being sent on any other session than s.
func (tx *transaction) pin(s *session.Session) error {
	switch pinned := tx.caller.Session(); {
	case !tx.caller.SameClient(s.Caller()):
		return fmt.Errorf("%w: it belongs to another client", wire.ErrBadArguments)
	case pinned != nil && pinned != s: // A client has one session at a time, so one of the two has ended.
		return fmt.Errorf("%w: %w", errs.ErrLost, wire.ErrSessionExpired)
	}
	tx.caller = tx.caller.On(s)
	return nil
}

func (tx *transaction) commit(ctx context.Context) (wire.Reply, error) {
	req := wire.Request{Op: wire.Multi, Ops: make([]wire.Request, len(tx.steps))}
	for i, step := range tx.steps {
		req.Ops[i] = step.request
	}
	if tx.receipt != nil {
		return tx.receipt.commit(ctx, req, tx.changes.conclude)
	}
	reply, err := tx.caller.Send(ctx, req)
	refused := tx.refusedStep(err)
	if refused == nil || refused.request.Op != wire.Create || !errors.Is(err, wire.ErrNoNode) {
		return reply, err
	}
	// A transaction creates no parents, but the chroot is created when it is first needed.
	chroot := tx.caller.Config().ParentsOf(refused.request)
	if len(chroot) == 0 {
		return reply, err
	}
	for _, create := range chroot {
		_, _ = tx.caller.Send(ctx, create) // A node that exists may be refused too, so only the second try tells.
	}
	return tx.caller.Send(ctx, req)
}

// refusedStep returns the step that the server has refused, or nil.
func (tx *transaction) refusedStep(err error) *step {
	var failure *wire.MultiError
	if !errors.As(err, &failure) || failure.Index >= len(tx.steps) {
		return nil
	}
	return &tx.steps[failure.Index]
}

// explain turns the error of the request into that of the transaction.
func (tx *transaction) explain(err error) error {
	if refused := tx.refusedStep(err); refused != nil {
		return refused.explain(errors.Unwrap(err))
	}
	if errors.As(err, new(*OpError)) {
		return err
	}
	for _, step := range tx.steps {
		switch {
		case step.role != guardStep:
		case errors.Is(err, wire.ErrOutcomeUnknown):
			return doubtError{err}
		case step.node.Err() != nil:
			return fmt.Errorf("%w: %w", step.node.guardErr(), err)
		}
	}
	return err
}

// explain also passes on what the refusal says about the step's node or receipt.
func (s *step) explain(refusal error) error {
	if s.role == plainStep || !errs.IsAny(refusal, wire.ErrNoNode, wire.ErrBadVersion) {
		return &OpError{s.op, refusal}
	}
	if s.receipt != nil {
		s.receipt.unusable = true
	}
	switch {
	case s.role == receiptStep:
		return errReceiptGone
	case s.role == proofStep:
		return errSiblingCreated
	case s.role == guardStep && errors.Is(refusal, wire.ErrNoNode):
		s.node.apply(foundDeleted, nil)
	default: // The node may still be there.
		s.node.apply(invalidated, fmt.Errorf("%q has changed or gone", s.request.Path))
	}
	// The node has no error yet if another transaction, which may have released it, is in doubt.
	return &OpError{s.op, cmp.Or(s.node.guardErr(), s.node.lostError(errs.ErrNodeDeleted))}
}

// A doubtError does not match ErrLost, which would say that the guard stopped
// the transaction, even if it was the hold's own context that ended the wait.
type doubtError struct{ error }

func (d doubtError) Is(target error) bool {
	return target != errs.ErrLost && errors.Is(d.error, target)
}

func (tx *transaction) results(reply wire.Reply) []Result {
	results := make([]Result, len(tx.ops))
	for i, result := range reply.Results {
		switch step := tx.steps[i]; {
		case step.role == proofStep:
		case result.Path != "":
			results[step.op].Path = result.Path
		default:
			results[step.op].Stat = result.Stat
		}
	}
	for i := range results {
		results[i].Recovered = reply.Results == nil
	}
	return results
}
