package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/share"
)

var errNoVerdict = errors.New("its last attempt gave no result: the consumer crashed, lost its claim, or returned the item")

// A delivery is what a consumer does with one claimed item.
type delivery struct {
	*consumer
	item     *Item
	claiming context.Context // ends when the shutdown starts
	working  context.Context // ends when the time to drain is over too
}

// run sees the item through, and releases its claim in any case. What went wrong has been logged.
func (d delivery) run() {
	defer d.queue.refund(d.item) // Run calls nothing if the claim is already lost.
	_ = d.item.hold.Run(d.working, func(ctx context.Context) error {
		defer d.queue.refund(d.item)
		if d.claiming.Err() == nil && ctx.Err() == nil {
			d.item.accounted = true
			d.attempt(ctx)
		}
		return nil
	})
}

func (d delivery) attempt(ctx context.Context) {
	it := d.item
	if d.deadLetter != nil && it.Attempts > d.deadLetter.attempts {
		d.bury(d.earlierLetter())
		return
	}
	attempt := it.Attempts // The function may change the item.
	started := time.Now()
	err := d.call(ctx)
	claimErr := it.hold.Err()
	shutDown := d.working.Err() != nil && !errors.Is(claimErr, ErrLost)
	interrupted := err != nil && (shutDown || errors.Is(claimErr, ErrLost))
	d.queue.client.Report(ctx, client.Event{
		Kind: client.RunEnded, Recipe: client.RecipeQueue, Path: d.queue.dir, Duration: time.Since(started),
		Due: it.entry.readyAt(it.content.stat.Created), Attempt: attempt, Interrupted: interrupted, Err: err,
	})

	switch {
	case interrupted: // This is no verdict on the item. But it may have cost the claim, as in a crash.
		it.accounted = !shutDown
	case errors.Is(claimErr, ErrReleased): // The function has settled the item itself.
	case err == nil:
		d.acknowledge()
	default:
		d.warn("a queue item failed", "item", it.ID, "attempt", attempt, "error", err)
		if d.deadLetter != nil && attempt == d.deadLetter.attempts {
			d.bury(letterFor(it, attempt, err))
		}
	}
}

func (d delivery) call(ctx context.Context) error {
	panicked, err := errs.Catch(func() error { return d.handle(ctx, d.item) })
	if panicked != nil {
		return fmt.Errorf("%w\n%s", err, panicked.Stack)
	}
	return err
}

// acknowledge uses the item's own context, which outlasts a shutdown, and an outage only as long as the claim.
func (d delivery) acknowledge() {
	ctx := d.item.Context()
	err := d.awaitRoom(ctx, func() error { return d.queue.patient().ack(ctx, d.item) })
	if err != nil {
		d.warn("a finished queue item may be delivered again", "item", d.item.ID, "error", err)
	}
}

// An unburied is the key of a client's note of a letter whose move has failed.
type unburied struct{ id string }

// earlierLetter is for an item that had used up its attempts before this claim.
func (d delivery) earlierLetter() DeadLetter {
	letter := share.Recall[DeadLetter](calls.Shared(d.queue.client), unburied{d.item.ID})
	if letter.ID == "" {
		return letterFor(d.item, d.item.Attempts-1, errNoVerdict)
	}
	return letter
}

// bury moves the item to the dead-letter queue. If that fails the attempt counts, so that the back-off grows.
func (d delivery) bury(letter DeadLetter) {
	dead := d.deadLetter.queue
	if err := dead.bury(d.item, letter); err != nil {
		share.Note(calls.Shared(d.queue.client), unburied{letter.ID}, letter)
		d.warn("cannot move an item to the dead-letter queue; it is kept", "item", letter.ID, "to", dead.dir, "error", err)
		return
	}
	d.warn("moved an item to the dead-letter queue", "item", letter.ID, "to", dead.dir)
	d.queue.client.Report(d.working, client.Event{
		Kind: client.DeadLettered, Recipe: client.RecipeQueue, Path: d.queue.dir, Attempt: letter.Attempts,
	})
	_ = dead.sweepNotes(d.claiming) // The next letter tries again.
}
