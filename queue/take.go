package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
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
	items, err := (&taker{queue: q, limit: 1, onlyTries: true}).take(ctx, q.client)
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
	items, err := (&taker{queue: q, limit: limit, takeLock: q.takeLock}).take(ctx, q.client)
	return items, q.fail("take from", err)
}

// A taker is one call on its way to a claim.
type taker struct {
	queue     *Queue
	limit     int
	onlyTries bool
	takeLock  *semaphore.Weighted // if set, it waits behind others there
	retries   *waitingRoom        // if set, items that had an attempt are passed over while it is crowded
	waited    bool                // it has found the queue empty
}

// take waits for connections as c does. Its calls use the queue's own client, so that
// nobody has the backlog through an outage for longer than the retry policy allows.
func (t *taker) take(ctx context.Context, c *client.Client) ([]*Item, error) {
	stopwatch := recipes.StartWait(c, client.RecipeQueue, t.queue.dir)
	items, err := t.awaitClaims(ctx, c)
	stopwatch.EndWait(ctx, err)
	for _, it := range items {
		stopwatch.Follow(it.hold)
	}
	return items, err
}

func (t *taker) awaitClaims(ctx context.Context, c *client.Client) (items []*Item, err error) {
	switch {
	case t.queue.invalid != nil:
		return nil, t.queue.invalid
	case t.limit < 1:
		return nil, fmt.Errorf("%w: a batch of at most %d items", client.ErrBadArguments, t.limit)
	}
	if t.takeLock != nil {
		if t.takeLock.Acquire(ctx, 1) != nil {
			return nil, errs.FromContext(ctx)
		}
		defer t.takeLock.Release(1)
	}
	t.limit = min(t.limit, maxBatch)
	err = recipes.Rejoin(ctx, c, func(*client.Session) (waited bool, err error) {
		for err == nil && len(items) == 0 {
			_, err = recipes.Resend(ctx, func() (err error) { // a claim in doubt is given back, or goes with its session
				items, err = t.try(ctx)
				return errs.Ignore(err, errReplaced)
			})
		}
		return t.waited, err
	})
	if err != nil && ctx.Err() != nil && !errors.Is(err, ErrMalformed) { // which is said only once
		return nil, errs.FromContext(ctx)
	}
	return items, err
}

// try returns no items and no error if it is worth trying again.
func (t *taker) try(ctx context.Context) ([]*Item, error) {
	q, b := t.queue, &t.queue.backlog
	if q.backlogLock.Acquire(ctx, 1) != nil {
		return nil, errs.FromContext(ctx)
	}
	b.wakeUp = wakeUp{}
	b.admitRetries(t.retries == nil || !t.retries.crowded())
	fresh, err := b.prepare(ctx, t.limit, t.onlyTries)
	wake, idle := b.wakeUp, err == nil && len(b.run) == 0
	defer wake.stopWatches()
	if b.passedRetries {
		wake.room = t.retries.room
	}
	if err == nil && !idle {
		return t.takeApart(ctx, fresh)
	}
	q.backlogLock.Release(1)

	switch {
	case err != nil:
		return nil, err
	case t.onlyTries:
		return nil, ErrEmpty
	}
	t.waited = true
	return nil, wake.await(ctx)
}

// takeApart runs takeFromRun apart from its caller, who can then leave while a
// claim is on its way. That ends with the client at the latest. It needs the
// backlog's lock, and releases it.
func (t *taker) takeApart(ctx context.Context, fresh bool) ([]*Item, error) {
	q := t.queue
	claimed, failed := make(chan []*Item), make(chan error, 1)
	go func() {
		items, err := t.takeFromRun(ctx, fresh)
		q.backlogLock.Release(1)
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
