package queue

import (
	"bytes"
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

var errReplaced = errors.New("the queue was deleted since it was listed")

// A pin ties transactions to one generation of a queue. A queue that has been reaped and created again
// uses the same names for other items.
type pin struct {
	generation int64 // the czxid of the queue
	verified   int64 // a generation of receipts that is under this very queue
}

// useReceiptOf is useReceipt, but fails with errReplaced unless the receipt is under the pinned queue.
func (q store) useReceiptOf(ctx context.Context, p *pin, write func(*client.Receipt) error) error {
	return q.useReceipt(ctx, func(r *client.Receipt) error {
		if calls.Generation(r) != p.verified {
			_, stat, err := q.client.Exists(ctx, q.dir)
			if err != nil {
				return err
			}
			if stat.Czxid != p.generation {
				return errReplaced
			}
			p.verified = calls.Generation(r)
		}
		return write(r)
	})
}

// commitClaims applies ops, of which the one at firstClaim is the first to create a claim. Once they are
// sent it waits for the outcome, since a claim that lands late must be refunded.
func (q store) commitClaims(ctx context.Context, p *pin, ops []client.Op, firstClaim int) error {
	commit := func(r *client.Receipt) error {
		calls.AwaitOutcome(r)
		_, err := q.client.Multi(ctx, append(ops, r.Op())...)
		return err
	}
	err := q.useReceiptOf(ctx, p, commit)
	lacksLockPath := q.framed && errors.Is(err, client.ErrNoNode) && refusedOp(err) == firstClaim
	if !lacksLockPath {
		return err
	}
	if err := calls.Ensure(ctx, q.client, q.claims, nil); err != nil {
		return err
	}
	return q.useReceiptOf(ctx, p, commit)
}

// refusedOp returns the index of the step that has failed a transaction, or -1.
func refusedOp(err error) int {
	var refusal *client.MultiError
	if !errors.As(err, &refusal) {
		return -1
	}
	return refusal.Index
}

// contested reports whether a transaction found things changed since the read.
func contested(err error) bool {
	return errs.IsAny(err, client.ErrNodeExists, client.ErrNoNode, client.ErrBadVersion)
}

// The steps that claim one item.
const (
	rewriteStep = iota
	claimStep
	stepsPerItem
)

// refusedAt returns the entry for which the servers have refused that step of a claim, or nil.
func refusedAt(step int, entries []*entry, err error) *entry {
	op := refusedOp(err)
	if op < 0 || op%stepsPerItem != step || op/stepsPerItem >= len(entries) {
		return nil
	}
	return entries[op/stepsPerItem]
}

// claim claims all the entries, which must have content, or none. It also returns none, and no error, if
// the claims are lost at once.
//
// It rewrites each item, which counts an attempt. The item's new version is the claim's fence: the next
// to claim the item breaks it.
func (q *Queue) claim(ctx context.Context, p *pin, entries []*entry) ([]*Item, error) {
	var ops []client.Op
	items := make([]*Item, len(entries))
	for i, e := range entries {
		c := e.content
		items[i] = &Item{
			ID:       idOf(e.name, c.stat),
			Data:     bytes.Clone(c.items[0]), // The user may change it, and a refund writes the data back.
			Attempts: attempts(c.stat) + 1,
			queue:    q, entry: e, content: c, generation: p.generation,
		}
		node := q.itemPath(e.name)
		ops = append(ops,
			client.SetOp(node, c.data, c.stat.Version),
			calls.CreateNodeOp(&items[i].claim, q.claimPath(e.name), nil, client.CheckOp(node, c.stat.Version+1)))
	}
	if err := q.commitClaims(ctx, p, ops, claimStep); err != nil {
		return nil, err
	}
	return q.hold(ctx, items)
}

// hold gives each claim its hold, or else undoes them all.
func (q *Queue) hold(ctx context.Context, items []*Item) ([]*Item, error) {
	for i, it := range items {
		var err error
		// A cancellation would release the claim before it is refunded.
		it.hold, err = recipes.NewHold(context.WithoutCancel(ctx), it.claim)
		if err == nil {
			continue
		}
		if errors.Is(it.claim.Err(), ErrLost) { // Only the claim is lost, and no hold of the caller's.
			err = nil
		}
		q.refund(items...)
		for _, it := range items {
			it.claim.Abandon()
		}
		_ = q.Nack(items[:i]...) // This lets go of the holds that were made so far.
		return nil, err
	}
	return items, nil
}

// giveBack undoes claims that were made together and not used. Unlike Nack it waits until they are gone,
// or until the session would have expired.
func (q *Queue) giveBack(items []*Item) {
	q.refund(items...)
	_ = q.Nack(items...) // Nobody is there to hear of a loss.
	ctx, cancel := context.WithTimeout(context.Background(), items[0].claim.Session().Timeout())
	defer cancel()
	for _, it := range items {
		calls.AwaitRemoval(ctx, it.claim)
	}
}
