package queue

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// An Item is one delivery. Call Ack or Nack on each; Nack after Ack does
// nothing, so it can be deferred.
type Item struct {
	// ID is the name of the item's znode. It is the same in each delivery, but a
	// queue that was emptied and reaped starts its names afresh.
	ID   string
	Data []byte
	// Attempts counts the item's claims so far, this one included, however the
	// earlier ones ended.
	Attempts int

	queue   *Queue
	entry   *entry
	claim   *client.Node
	hold    *recipes.Hold
	removed atomic.Bool
}

// Context ends when the item is acknowledged or returned, or its claim is lost;
// [context.Cause] says which. When the network or a server fails, it ends
// before anyone else can claim the item.
func (it *Item) Context() context.Context { return it.hold.Context() }

// Guard returns a step for [client.Client.Multi] which lets the transaction
// commit only while the claim stands.
func (it *Item) Guard() client.Op { return it.hold.Guard() }

// Ack removes the item from the queue. See [Queue.Ack].
func (it *Item) Ack(ctx context.Context) error { return it.queue.Ack(ctx, it) }

// Nack returns the item to its place in the queue. It takes no context, so that
// a cancelled one cannot keep the item from others, and waits half a second at
// most. The error matches [ErrLost] if the claim had been lost.
func (it *Item) Nack() error { return it.queue.fail("return to", it.hold.Release()) }

// Nack returns all the items, in the time that it takes to return one.
func (q *Queue) Nack(items ...*Item) error {
	errs := make([]error, len(items))
	var all sync.WaitGroup
	for i, it := range items {
		all.Go(func() { errs[i] = it.Nack() })
	}
	all.Wait()
	return errors.Join(errs...)
}

// Ack removes all the items, or none. It fails with [ErrLost] if the claim on
// any of them has ended. After an error the others are still claimed.
func (q *Queue) Ack(ctx context.Context, items ...*Item) error {
	if len(items) == 0 {
		return nil
	}
	return q.fail("acknowledge in", q.remove(items, func(ops []client.Op) error {
		return q.useReceipt(ctx, func(r *client.Receipt) error {
			_, err := q.client.Multi(ctx, append(ops, r.Op())...)
			return err
		})
	}))
}

// remove has commit apply the steps that delete items and their claims.
func (q *Queue) remove(items []*Item, commit func([]client.Op) error) error {
	var ops []client.Op
	given := make(map[*Item]bool, len(items))
	for i, it := range items {
		if it == nil || it.queue == nil || it.queue.client != q.client || it.queue.dir != q.dir || given[it] {
			return fmt.Errorf("%w: item %d is repeated, or not from this queue", client.ErrBadArguments, i)
		}
		given[it] = true
		ops = append(ops, client.ReleaseOp(it.claim), client.DeleteOp(q.itemPath(it.entry.name), client.AnyVersion))
	}
	err := commit(ops)
	for _, it := range items {
		if err == nil {
			it.removed.Store(true)
		}
		if err == nil || errors.Is(it.hold.Err(), ErrLost) {
			_ = it.hold.Release() // repeats err
		}
	}
	return err
}
