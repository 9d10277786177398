package queue

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
)

// deliver sees an item through, and releases its claim in any case. What went wrong has been logged.
func (cs *consumer) deliver(ctx context.Context, it *Item) {
	defer cs.queue.refund(it) // Run calls nothing if the claim is already lost.
	_ = it.hold.Run(ctx, func(ctx context.Context) error {
		defer cs.queue.refund(it)
		if ctx.Err() == nil {
			cs.attempt(ctx, it)
		}
		return nil
	})
}

func (cs *consumer) attempt(ctx context.Context, it *Item) {
	data := it.Data
	if cs.deadLetter != nil {
		data = bytes.Clone(data)                  // The handler may change it.Data.
		if it.Attempts > cs.deadLetter.attempts { // The item has used up its attempts.
			it.accounted = true // The attempt counts, so that the back-off grows while the move fails.
			cs.moveToDeadLetters(it, data)
			return
		}
	}
	switch err := cs.call(ctx, it); {
	case errors.Is(it.hold.Err(), ErrReleased): // The handler has settled the item itself.
	case err == nil:
		// Its own context outlasts a shutdown, and an outage only as long as the claim.
		if err := cs.queue.patient().ack(it.Context(), it); err != nil {
			cs.warn("a finished queue item may be delivered again", "item", it.ID, "error", err)
		}
	case ctx.Err() != nil: // The handler was interrupted, which is no verdict on the item.
	default:
		cs.warn("a queue item failed", "item", it.ID, "attempt", it.Attempts, "error", err)
		if cs.deadLetter != nil && it.Attempts == cs.deadLetter.attempts {
			cs.moveToDeadLetters(it, data)
		}
	}
}

func (cs *consumer) call(ctx context.Context, it *Item) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	if err := errs.FromContext(ctx); err != nil {
		return err
	}
	it.accounted = true
	return cs.handle(ctx, it)
}

func (cs *consumer) moveToDeadLetters(it *Item, data []byte) {
	dead := cs.deadLetter.queue
	err := cs.queue.remove([]*Item{it}, func(ops []client.Op) error {
		return dead.put(it.Context(), dead.patientPuts, dead.defaultMark(), [][]byte{data}, ops...)
	})
	if err != nil {
		cs.warn("cannot move an item to the dead-letter queue; it is kept", "item", it.ID, "to", dead.dir, "error", err)
		return
	}
	cs.warn("moved an item to the dead-letter queue", "item", it.ID, "to", dead.dir)
}
