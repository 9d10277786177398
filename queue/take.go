package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
)

// maxBatch keeps a batch's claims well within what one session may own.
const maxBatch = 1000

// refundWait is how long a cancelled take waits for its claim to be given back,
// so that a client which is closed next does not cut that short.
const refundWait = 500 * time.Millisecond

// Take waits for an item and claims it. The context bounds the wait, not the
// claim. Once it is waiting, it carries on through any outage. If the context
// ends as it claims, it gives the item back with no attempt counted, and waits
// half a second at most for that.
//
// It claims the first item that is free. But consumers that race for that one
// spread out over the next few hundred, rather than fight over each.
//
// An error that matches [ErrMalformed] concerns one item: call Take again.
func (q *Queue) Take(ctx context.Context) (*Item, error) { return only(q.TakeBatch(ctx, 1)) }

// TryTake is Take, but fails with [ErrEmpty] if it would have to wait. That
// answer takes in every write that finished before the call, so it needs a quorum.
func (q *Queue) TryTake(ctx context.Context) (*Item, error) {
	items, err := q.take(ctx, &taker{queue: q, calls: ctx, limit: 1, onlyTries: true})
	return only(items, q.fail("take from", err))
}

func only(items []*Item, err error) (*Item, error) {
	if err != nil {
		return nil, err
	}
	return items[0], nil
}

// TakeBatch is Take for up to limit items: it waits for one, and claims those
// that are at hand, up to 1,000 and as many as one request can claim and one
// can acknowledge.
func (q *Queue) TakeBatch(ctx context.Context, limit int) ([]*Item, error) {
	items, err := q.take(ctx, &taker{queue: q, calls: ctx, limit: limit, line: q.line})
	return items, q.fail("take from", err)
}

// A taker is one call on its way to a claim.
type taker struct {
	queue     *Queue
	calls     context.Context // of its requests; the items get another's values
	limit     int
	onlyTries bool
	line      chans.Slots  // if set, it waits behind others there
	retries   *waitingRoom // if set, items that had an attempt are passed over while it is crowded
}

func (q *Queue) take(ctx context.Context, t *taker) ([]*Item, error) {
	stopwatch := recipes.StartWait(q.client, client.RecipeQueue, q.dir)
	items, err := q.awaitClaims(ctx, t)
	stopwatch.EndWait(ctx, err)
	for _, it := range items {
		stopwatch.Follow(it.hold)
	}
	return items, err
}

func (q *Queue) awaitClaims(ctx context.Context, t *taker) ([]*Item, error) {
	switch {
	case q.invalid != nil:
		return nil, q.invalid
	case t.limit < 1:
		return nil, fmt.Errorf("%w: a batch of at most %d items", client.ErrBadArguments, t.limit)
	}
	if t.line != nil {
		if err := t.line.Take(ctx); err != nil {
			return nil, err
		}
		defer t.line.Give(1)
	}
	t.limit = min(t.limit, maxBatch)
	for {
		items, err := t.try(ctx)
		switch {
		case err == nil && len(items) > 0:
			return items, nil
		case errors.Is(err, ErrMalformed): // which is said only once
			return nil, err
		case ctx.Err() != nil:
			return nil, errs.FromContext(ctx) // a claim in doubt is given back
		case errors.Is(err, client.ErrClosed):
			return nil, client.ErrClosed
		case err == nil, errors.Is(err, errReplaced):
		case errors.Is(err, ErrOutcomeUnknown): // the claim went with its session
		default:
			return nil, err
		}
	}
}

// try returns no items and no error if it is worth trying again.
func (t *taker) try(ctx context.Context) ([]*Item, error) {
	q, b := t.queue, &t.queue.backlog
	if err := t.takeTurn(ctx); err != nil {
		return nil, err
	}
	b.wakeUp = wakeUp{}
	b.admitRetries(t.retries == nil || !t.retries.crowded())
	fresh, err := b.prepare(t.calls, t.limit, t.onlyTries)
	wake, idle := b.wakeUp, err == nil && len(b.run) == 0
	defer wake.stopWatches()
	if b.passedRetries {
		wake.room = t.retries.room
	}
	if err == nil && !idle {
		return t.takeApart(ctx, fresh)
	}
	q.turn.Give(1)

	switch {
	case err != nil:
		return nil, err
	case t.onlyTries:
		return nil, ErrEmpty
	}
	t.calls = retry.WithoutLimits(ctx)
	return nil, wake.await(ctx)
}

// takeApart runs takeFromRun apart from its caller, who can then leave while a
// claim is on its way. That ends with the client at the latest. It needs the turn,
// and gives it back.
func (t *taker) takeApart(ctx context.Context, fresh bool) ([]*Item, error) {
	q := t.queue
	claimed, failed := make(chan []*Item), make(chan error, 1)
	go func() {
		items, err := t.takeFromRun(ctx, fresh)
		q.turn.Give(1)
		if len(items) > 0 {
			select {
			case claimed <- items:
				return
			case <-ctx.Done():
				q.refund(items...)
				_ = q.Nack(items...) // nobody is there to hear of a loss
			}
		}
		failed <- err
	}()
	select {
	case items := <-claimed:
		return items, nil
	case err := <-failed:
		return nil, err
	case <-ctx.Done():
	}
	select {
	case err := <-failed:
		return nil, err
	case <-time.After(refundWait):
		return nil, errs.FromContext(ctx)
	}
}

// takeTurn heeds the caller's own retry limit, since one who has none keeps the
// turn for as long as an outage lasts.
func (t *taker) takeTurn(ctx context.Context) error {
	q := t.queue
	if q.turn.TryTake() {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for states := q.client.Observe(ctx); ; {
		select {
		case q.turn <- struct{}{}:
			return nil
		case state := <-states: // closed when ctx ends, or the client
			if state == client.Connected {
				continue
			}
			if err := q.client.Sync(t.calls, q.dir); err != nil {
				return err
			}
		}
	}
}
