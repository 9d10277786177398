package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/internal/wire"
)

// A transaction turns Ops into requests, of which a guard may make several.
type transaction struct {
	on       operations // pinned by the first guard or receipt
	ops      []Op
	requests []wire.Request
	steps    []step // one for each request

	receipt  *Receipt
	births   map[string]*birth // by the server's path
	releases []*Node
	prepared bool
}

type step struct {
	op    int
	guard *Node
	proof bool // it checks not the guard's node, but what vouches for that

	probe bool     // it is a part of the proof that proveNodes adds
	pin   *Receipt // which it checks
}

func (tx *transaction) append(s step, req wire.Request) {
	tx.requests, tx.steps = append(tx.requests, req), append(tx.steps, s)
}

func (tx *transaction) add(i int) (err error) {
	op, c := tx.ops[i], tx.on.client
	req := op.request
	switch {
	case len(op.guards) > 0:
		return tx.addGuards(i)
	case op.receipt != nil:
		return tx.addReceipt(i)
	case req.Op == 0:
		return fmt.Errorf("%w: the operation is empty", ErrBadArguments)
	case req.Op == wire.Create:
		var parents *Mode
		req, parents, err = c.createRequest(op.path, req.Data, op.create)
		if err == nil && (parents != nil || Mode(req.Mode) >= Container) {
			err = fmt.Errorf("%w: a transaction cannot create parents, containers or nodes with a TTL", ErrBadArguments)
		}
	default:
		req.Path, err = c.root.resolve(op.path)
	}
	tx.append(step{op: i}, req)
	if err == nil && op.owned {
		return tx.addBirth(i, req.Path)
	}
	return err
}

func (tx *transaction) addReceipt(i int) error {
	r := tx.ops[i].receipt
	switch {
	case tx.receipt != nil:
		return fmt.Errorf("%w: a transaction takes one receipt", ErrBadArguments)
	case r.spent, r.unfit:
		return fmt.Errorf("%w: the receipt is used up; call UseReceipt for each transaction", ErrBadArguments)
	}
	tx.receipt = r
	tx.append(step{op: i}, r.raise(applied))
	return tx.pin(r.node.session)
}

func (tx *transaction) pin(s *Session) error {
	switch pinned := tx.on.session; {
	case s.client != tx.on.client:
		return fmt.Errorf("%w: it belongs to another client", ErrBadArguments)
	case pinned != nil && pinned != s: // so one of them has ended
		return fmt.Errorf("%w: %w", ErrLost, ErrSessionExpired)
	}
	tx.on.session = s
	return nil
}

func (tx *transaction) addGuards(i int) error {
	if err := tx.ops[i].ended(); errors.Is(err, ErrLost) {
		return err
	} else if err != nil {
		return tx.ops[i].guards[0].lostError(err)
	}
	for _, n := range tx.ops[i].guards {
		if err := n.guardErr(); err != nil {
			return err
		}
		if err := tx.pin(n.session); err != nil {
			return err
		}
		own := wire.Request{Op: wire.Check, Path: n.path, Version: n.version()}
		if tx.ops[i].owned {
			own.Op, tx.releases = wire.Delete, append(tx.releases, n)
		}
		tx.append(step{op: i, guard: n}, own)
		for _, proof := range n.proofs() {
			tx.append(step{op: i, guard: n, proof: true}, proof)
		}
	}
	return nil
}

func (tx *transaction) commitWithReceipt(ctx context.Context) (wire.Reply, error) {
	reply, err := tx.receipt.commit(ctx, wire.Request{Op: wire.Multi, Ops: tx.requests}, tx.conclude)
	if i, failed := tx.culprit(err); failed && tx.ops[tx.steps[i].op].receipt != nil && mismatch(err) {
		tx.receipt.unfit = true
		return reply, errReceiptGone
	}
	return reply, err
}

// mismatch reports whether a node was not as a request expected it.
func mismatch(err error) bool { return errors.Is(err, ErrNoNode) || errors.Is(err, ErrBadVersion) }

// commit creates the chroot if that is all that is missing.
func (tx *transaction) commit(ctx context.Context) (wire.Reply, error) {
	req := wire.Request{Op: wire.Multi, Ops: tx.requests}
	reply, err := tx.on.roundTrip(ctx, req)
	culprit, failed := tx.culprit(err)
	if !failed || !errors.Is(err, ErrNoNode) || tx.requests[culprit].Op != wire.Create {
		return reply, err
	}
	parents := tx.on.client.parentRequests(tx.requests[culprit].Path, nil)
	if len(parents) == 0 {
		return reply, err
	}
	for _, parent := range parents {
		_, _ = tx.on.roundTrip(ctx, parent) // one that exists may refuse too; the second try tells
	}
	return tx.on.roundTrip(ctx, req)
}

// culprit returns the index of the request that the server refused, if any.
func (tx *transaction) culprit(err error) (int, bool) {
	var failure *wire.MultiError
	if !errors.As(err, &failure) || failure.Index >= len(tx.steps) {
		return 0, false
	}
	return failure.Index, true
}

func (tx *transaction) explain(err error) error {
	if i, failed := tx.culprit(err); failed {
		culprit := tx.steps[i]
		switch n := culprit.guard; {
		case !mismatch(err):
		case culprit.probe:
			if culprit.pin != nil {
				culprit.pin.unfit = true
			}
			return errParentChanged
		case n == nil:
		case culprit.proof || errors.Is(err, ErrBadVersion): // the node may still be there
			n.failed(fmt.Errorf("%q has changed or gone", tx.on.client.root.strip(tx.requests[i].Path)))
			return tx.blame(culprit.op, n.guardErr())
		default:
			return tx.blameReplaced(n)
		}
		return tx.blame(culprit.op, errors.Unwrap(err))
	}
	if errors.As(err, new(*MultiError)) {
		return err
	}
	for _, step := range tx.steps {
		switch {
		case step.guard == nil:
		case errors.Is(err, ErrOutcomeUnknown):
			return fmt.Errorf("multi: %w", doubtError{err})
		case step.guard.Err() != nil:
			return fmt.Errorf("multi: %w: %w", step.guard.guardErr(), err)
		}
	}
	return fmt.Errorf("multi: %w", err)
}

// A doubtError does not match ErrLost, which would say that the guard stopped
// the transaction, even if it was the hold's own context that ended the wait.
type doubtError struct{ error }

func (d doubtError) Is(target error) bool { return target != ErrLost && errors.Is(d.error, target) }

func (tx *transaction) blame(i int, err error) error {
	if op := tx.ops[i]; op.request.Op != 0 {
		err = opError(op.name, op.path, err)
	}
	return &MultiError{i, err}
}

func (tx *transaction) results(reply wire.Reply) []Result {
	results := make([]Result, len(tx.ops))
	for i, result := range reply.Results {
		if r := &results[tx.steps[i].op]; result.Path != "" {
			r.Path = tx.on.client.root.strip(result.Path)
		} else {
			r.Stat = toStat(result.Stat)
		}
	}
	for i := range results {
		results[i].Recovered = reply.Results == nil
	}
	for _, b := range tx.births {
		results[b.op].Node = b.node
	}
	return results
}
