package queue

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

func (t *taker) takeFromRun(ctx context.Context, fresh bool) ([]*Item, error) {
	b := &t.queue.backlog
	if head := b.run[0]; head.err != nil {
		return nil, b.reject(head, head.err)
	} else if len(head.items) != 1 {
		return nil, t.split(head)
	}

	batch := b.next(t.limit)
	nodes, err := t.claim(batch)
	for errors.Is(err, ErrTooLarge) && len(batch) > 1 {
		batch = batch[:len(batch)/2]
		nodes, err = t.claim(batch)
	}
	switch c := unwritable(batch, err); {
	case c != nil:
		return nil, b.reject(*c, err)
	case errors.Is(err, ErrTooLarge) && len(batch[0].data) > t.queue.maxItemSize():
		return nil, b.reject(batch[0], err)
	case contested(err):
		b.beaten(fresh)
		return nil, nil
	case err != nil:
		b.run = nil
		return nil, err
	}
	b.run = b.run[len(batch):]
	return t.deliver(ctx, batch, nodes)
}

// contested reports whether a transaction found things changed since the read.
func contested(err error) bool {
	return errs.IsAny(err, client.ErrNodeExists, client.ErrNoNode, client.ErrBadVersion)
}

// claim also rewrites each item, so that its version counts the attempts. That
// version is the claim's fence: the next to claim the item breaks it.
func (t *taker) claim(batch []candidate) ([]*client.Node, error) {
	q := t.queue
	var ops []client.Op
	for _, c := range batch {
		item := q.itemPath(c.name)
		ops = append(ops,
			client.SetOp(item, c.data, c.version),
			client.CreateNodeOp(q.claimPath(c.name), nil, client.CheckOp(item, c.version+1)))
	}
	results, err := t.commit(ops)
	var nodes []*client.Node
	for _, result := range results {
		if result.Node != nil {
			nodes = append(nodes, result.Node)
		}
	}
	return nodes, err
}

// unwritable returns the item whose own ACL refused a claim, if any.
func unwritable(batch []candidate, err error) *candidate {
	const opsPerItem = 2 // the first rewrites it
	var refusal *client.MultiError
	if errors.Is(err, client.ErrNoAuth) && errors.As(err, &refusal) && refusal.Index%opsPerItem == 0 && refusal.Index/opsPerItem < len(batch) {
		return &batch[refusal.Index/opsPerItem]
	}
	return nil
}

func (t *taker) split(c candidate) error {
	b := &t.queue.backlog
	_, err := t.commit(t.queue.splitOps(c))
	switch {
	case errors.Is(err, ErrTooLarge):
		return b.reject(c, err)
	case contested(err):
		b.beaten(false)
		return nil
	}
	b.forgetListing()
	return err
}

// commit applies ops only to the queue that the backlog was read from, and not
// to a later one with the same names.
func (t *taker) commit(ops []client.Op) (results []client.Result, err error) {
	q := t.queue
	err = q.useReceipt(t.calls, func(r *client.Receipt) error {
		if err := q.backlog.verify(t.calls, r); err != nil {
			return err
		}
		results, err = q.client.Multi(t.calls, append(ops, r.Op())...)
		return err
	})
	return results, err
}

func (t *taker) deliver(ctx context.Context, batch []candidate, claims []*client.Node) ([]*Item, error) {
	q := t.queue
	items := make([]*Item, 0, len(batch))
	for i, c := range batch {
		hold, err := recipes.NewHold(ctx, claims[i])
		if err != nil {
			if errors.Is(claims[i].Err(), ErrLost) { // rather than a hold of the caller's
				err = nil
			}
			for _, claim := range claims {
				claim.Abandon()
			}
			_ = q.Nack(items...) // lets go of their holds
			q.backlog.run = nil
			return nil, err
		}
		items = append(items, &Item{
			ID: c.name, Data: c.items[0], Attempts: int(uint32(c.version)) + 1,
			queue: q, entry: c.entry, claim: claims[i], hold: hold,
		})
	}
	q.backlog.held = append(q.backlog.held, items...)
	return items, nil
}
