package queue

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

func (t *taker) takeFromRun(ctx context.Context, fresh bool) ([]*Item, error) {
	b := &t.queue.choice
	if head := b.run[0]; head.err != nil {
		return nil, b.reject(head, head.err)
	} else if len(head.items) != 1 {
		return nil, t.split(ctx, head)
	}

	batch := b.next(t.limit)
	items, err := t.claim(ctx, batch)
	for errors.Is(err, ErrTooLarge) && len(batch) > 1 {
		batch = batch[:len(batch)/2]
		items, err = t.claim(ctx, batch)
	}
	switch c := unwritable(batch, err); {
	case c != nil:
		return nil, b.reject(*c, err)
	case errors.Is(err, ErrTooLarge) && len(batch[0].data) > t.queue.maxItemSize():
		return nil, b.reject(batch[0], err)
	case contested(err):
		t.lost = true
		b.beaten(fresh)
		return nil, nil
	case err != nil:
		b.run = nil
		return nil, err
	}
	b.run = b.run[len(batch):]
	return t.deliver(ctx, items)
}

// contested reports whether a transaction found things changed since the read.
func contested(err error) bool {
	return errs.IsAny(err, client.ErrNodeExists, client.ErrNoNode, client.ErrBadVersion)
}

// claim returns items that have no hold yet. It also rewrites each item, which counts an
// attempt. The item's new version is the claim's fence: the next to claim the item breaks it.
func (t *taker) claim(ctx context.Context, batch []candidate) ([]*Item, error) {
	q := t.queue
	var ops []client.Op
	items := make([]*Item, len(batch))
	for i, c := range batch {
		items[i] = &Item{ID: c.name, Data: c.items[0], Attempts: c.attempts + 1, queue: q, entry: c.entry}
		item := q.itemPath(c.name)
		ops = append(ops,
			client.SetOp(item, c.data, c.version),
			calls.CreateNodeOp(&items[i].claim, q.claimPath(c.name), nil, client.CheckOp(item, c.version+1)))
	}
	if err := t.commit(ctx, ops); err != nil {
		return nil, err
	}
	for i, c := range batch {
		items[i].tally = tally{stored: c.data, version: c.version + 1, generation: q.choice.generation}
	}
	return items, nil
}

// opsPerItem is the steps of a claim: the first rewrites the item, and the second
// creates the claim.
const opsPerItem = 2

// unwritable returns the item whose own ACL refused a claim, if any.
func unwritable(batch []candidate, err error) *candidate {
	var refusal *client.MultiError
	if errors.Is(err, client.ErrNoAuth) && errors.As(err, &refusal) && refusal.Index%opsPerItem == 0 && refusal.Index/opsPerItem < len(batch) {
		return &batch[refusal.Index/opsPerItem]
	}
	return nil
}

func (t *taker) split(ctx context.Context, c candidate) error {
	b := &t.queue.choice
	err := t.commit(ctx, t.queue.splitOps(c))
	b.run = nil
	switch {
	case errors.Is(err, ErrTooLarge):
		return b.reject(c, err)
	case err == nil, contested(err): // The parts of a split item are ahead of the other entries.
		return b.list(ctx)
	}
	return err
}

// commit applies ops only to the queue that the backlog was read from, and not
// to a later one with the same names. Once they are sent it waits for the
// outcome, since a claim that lands late must be refunded.
func (t *taker) commit(ctx context.Context, ops []client.Op) error {
	q := t.queue
	return q.useReceipt(ctx, func(r *client.Receipt) error {
		if err := q.choice.verify(ctx, r); err != nil {
			return err
		}
		calls.AwaitOutcome(r)
		_, err := q.client.Multi(ctx, append(ops, r.Op())...)
		return err
	})
}

func (t *taker) deliver(ctx context.Context, items []*Item) ([]*Item, error) {
	q := t.queue
	for i, it := range items {
		var err error
		// A cancellation would release the claim before it is refunded.
		if it.hold, err = recipes.NewHold(context.WithoutCancel(ctx), it.claim); err != nil {
			if errors.Is(it.claim.Err(), ErrLost) {
				// Only the claim is lost, and no hold of the caller's, so the take goes on.
				err = nil
			}
			q.refund(items...)
			for _, it := range items {
				it.claim.Abandon()
			}
			_ = q.Nack(items[:i]...) // This lets go of the holds that were made so far.
			q.choice.run = nil
			return nil, err
		}
	}
	for _, it := range items {
		it.entry.held++
	}
	q.choice.held = append(q.choice.held, items...)
	return items, nil
}
