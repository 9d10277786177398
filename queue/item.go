package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	doubted atomic.Bool // a removal's outcome was unknown
}

var errNotTaken = fmt.Errorf("%w: the item was not taken from a queue", client.ErrBadArguments)

func (it *Item) taken() bool { return it != nil && it.queue != nil }

// Context ends when the item is acknowledged or returned, or its claim is lost;
// [context.Cause] says which. When the network or a server fails, it ends
// before anyone else can claim the item.
//
// It has the values and the holds of the context that took the item. If one of
// those holds is lost, so is the claim.
func (it *Item) Context() context.Context { return it.hold.Context() }

// Guard returns a step for [client.Client.Multi] which lets the transaction
// commit only while the claim stands.
func (it *Item) Guard() client.Op { return it.hold.Guard() }

// Ack removes the item from the queue. See [Queue.Ack].
func (it *Item) Ack(ctx context.Context) error {
	if !it.taken() {
		return errNotTaken
	}
	return it.queue.Ack(ctx, it)
}

// Nack returns the item to its place in the queue. It takes no context, so that
// a cancelled one cannot keep the item from others, and waits half a second at
// most. The error matches [ErrLost] if the claim had been lost.
func (it *Item) Nack() error {
	if !it.taken() {
		return errNotTaken
	}
	it.settle()
	return it.queue.fail("return to", it.hold.Release())
}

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
//
// An item that has been acknowledged counts as done. So after [ErrOutcomeUnknown]
// call Ack again: it waits to learn what became of the first call.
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
	given := make(map[*Item]bool, len(items))
	for i, it := range items {
		if !it.taken() || it.queue.client != q.client || it.queue.dir != q.dir || given[it] {
			return fmt.Errorf("%w: item %d is repeated, or not from this queue", client.ErrBadArguments, i)
		}
		given[it] = true
	}
	var err error
	// Each further round is for the rest, when an earlier call turns out to have removed some.
	for left := unsettled(items); len(left) > 0; left = unsettled(left) {
		if err != nil && len(left) == len(items) {
			return giveUp(left, err)
		}
		items = left
		if err = q.tryRemove(items, commit); err == nil {
			return nil
		}
	}
	return nil
}

func (q *Queue) tryRemove(items []*Item, commit func([]client.Op) error) error {
	var ops []client.Op
	for _, it := range items {
		if err := it.hold.Err(); errors.Is(err, ErrLost) { // perhaps with an enclosing hold
			return err
		}
		ops = append(ops, client.ReleaseOp(it.claim), client.DeleteOp(q.itemPath(it.entry.name), client.AnyVersion))
	}
	if err := commit(ops); err != nil {
		return err
	}
	for _, it := range items {
		it.markRemoved()
	}
	return nil
}

// giveUp lets go of the claims that are lost, and follows those in doubt.
func giveUp(items []*Item, err error) error {
	unknown, doubted := errors.Is(err, ErrOutcomeUnknown), false
	for _, it := range items {
		if unknown && !it.doubted.Swap(true) {
			go func() { // a claim ends with its client at the latest
				<-it.claim.Done()
				it.settle()
			}()
		}
		if errors.Is(it.hold.Err(), ErrLost) {
			_ = it.hold.Release() // repeats err
		}
		doubted = doubted || it.doubted.Load() && it.claim.Err() != nil
	}
	if doubted && errors.Is(err, ErrLost) {
		return fmt.Errorf("%w: the claim ended while an earlier call was in doubt: %s", ErrOutcomeUnknown, err.Error())
	}
	return err
}

func unsettled(items []*Item) []*Item { return slices.DeleteFunc(slices.Clone(items), (*Item).settle) }

// settle reports whether the item has been removed, also by a transaction whose
// caller has left: nothing else releases a claim while its hold lasts.
func (it *Item) settle() bool {
	if errors.Is(it.claim.Err(), ErrReleased) && it.hold.Err() == nil {
		it.markRemoved()
	}
	return it.removed.Load()
}

func (it *Item) markRemoved() {
	it.removed.Store(true)
	_ = it.hold.Release() // its node is gone, so a loss no longer matters
}
