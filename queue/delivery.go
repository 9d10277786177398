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
func (p *pool) deliver(ctx context.Context, it *Item) {
	defer p.queue.refund(it) // Run calls nothing if the claim is already lost
	_ = it.hold.Run(ctx, func(ctx context.Context) error {
		defer p.queue.refund(it)
		if ctx.Err() == nil {
			p.attempt(ctx, it)
		}
		return nil
	})
}

func (p *pool) attempt(ctx context.Context, it *Item) {
	data := it.Data
	if p.deadLetter != nil {
		if data = bytes.Clone(data); it.Attempts > p.deadLetter.attempts { // handle may change it.Data
			it.accounted = true // so that the back-off grows while the move fails
			p.moveToDeadLetters(it, data)
			return
		}
	}
	switch err := p.call(ctx, it); {
	case errors.Is(it.hold.Err(), ErrReleased): // handle has settled it itself
	case err == nil:
		// Its own context outlasts a shutdown, and an outage only as long as the claim.
		if err := p.queue.patient().ack(it.Context(), it); err != nil {
			p.warn("a finished queue item may be delivered again", "item", it.ID, "error", err)
		}
	case ctx.Err() != nil: // it was interrupted, which is no verdict on the item
	default:
		p.warn("a queue item failed", "item", it.ID, "attempt", it.Attempts, "error", err)
		if p.deadLetter != nil && it.Attempts == p.deadLetter.attempts {
			p.moveToDeadLetters(it, data)
		}
	}
}

func (p *pool) call(ctx context.Context, it *Item) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	if err := errs.FromContext(ctx); err != nil {
		return err
	}
	it.accounted = true
	return p.handle(ctx, it)
}

func (p *pool) moveToDeadLetters(it *Item, data []byte) {
	dead := p.deadLetter.queue
	err := p.queue.remove([]*Item{it}, func(ops []client.Op) error {
		return dead.put(it.Context(), dead.patientPuts, dead.defaultMark(), [][]byte{data}, ops...)
	})
	if err != nil {
		p.warn("cannot move an item to the dead-letter queue; it is kept", "item", it.ID, "to", dead.dir, "error", err)
		return
	}
	p.warn("moved an item to the dead-letter queue", "item", it.ID, "to", dead.dir)
}
