package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
)

// Ack removes all the items, or none. It fails with [ErrLost] if the claim on
// any of them has ended. After an error the others are still claimed.
//
// An item that has been acknowledged counts as done. So after [ErrOutcomeUnknown]
// call Ack again: it waits to learn what became of the first call.
//
// If the claim ends with the outcome still unknown, the error stays ErrOutcomeUnknown, and never
// matches ErrLost. The same holds if someone deletes the queue meanwhile.
//
// An acknowledgement that lands late ends the item's context as any other does.
func (q *Queue) Ack(ctx context.Context, items ...*Item) error { return q.ack(ctx, items...) }

func (q store) ack(ctx context.Context, items ...*Item) error {
	if len(items) == 0 {
		return nil
	}
	return q.fail("acknowledge in", q.remove(ctx, items, func(ops []client.Op) error {
		return q.useReceipt(ctx, func(r *client.Receipt) error {
			_, err := q.client.Multi(ctx, append(ops, r.Op())...)
			return err
		})
	}))
}

// remove has commit apply the steps that delete items, their claims and any notes.
func (q store) remove(ctx context.Context, items []*Item, commit func([]client.Op) error) error {
	given := make(map[*Item]bool, len(items))
	for i, it := range items {
		if !it.taken() || !calls.SameClient(q.client, it.queue.client) || it.queue.dir != q.dir || given[it] {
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
		err = q.tryRemove(ctx, items, commit)
		if err == nil {
			return nil
		}
	}
	return nil
}

func (q store) tryRemove(ctx context.Context, items []*Item, commit func([]client.Op) error) error {
	var ops []client.Op
	for _, it := range items {
		if err := it.hold.Err(); errors.Is(err, ErrLost) { // The claim may have been lost with an enclosing hold.
			return err
		}
		ops = append(ops, calls.ReleaseOp(it.claim), client.DeleteOp(q.itemPath(it.entry.name), client.AnyVersion))
	}
	notes, err := q.noteDeletions(ctx, items)
	if err != nil {
		return err
	}
	if err := commit(append(ops, notes...)); err != nil {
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
			go func() { // This goroutine ends with the claim, and so with the client at the latest.
				<-it.claim.Done()
				it.settle()
			}()
		}
		if errors.Is(it.hold.Err(), ErrLost) {
			_ = it.hold.Release() // This can only repeat the loss.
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
	_ = it.hold.Release() // The claim's node is gone, so a loss no longer matters.
}
