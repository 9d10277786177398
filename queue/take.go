package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/hold"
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
// It claims the first item that is free. For a second after it has lost a race for an item
// to another consumer, it prefers a random sixteenth of the items, so that they do not fight
// over each.
//
// An error that matches [ErrMalformed] concerns one item: call Take again.
//
// Such an item has a broken frame, may not be read or written, is too large to claim, or has a
// future due time in a queue without [WithDelays]. Consume logs it and goes on.
//
// Take heeds no back-off of [Queue.Consume]. To take an item apart from the holds of ctx, use
// recipes.WithoutHold.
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
	backoff   *retry.Policy       // if set, an item that has had an attempt is passed over for a while

	waited bool // it has found the queue empty
	idler  idler
	lost   bool // its last claim was refused
}

// take waits for connections as c does. Its calls use the queue's own client, so choiceLock is
// not held through an outage for longer than the retry policy allows.
func (t *taker) take(ctx context.Context, c *client.Client) ([]*Item, error) {
	stopwatch := hold.StartWait(t.queue.client, client.RecipeQueue, t.queue.dir)
	items, err := t.awaitClaims(ctx, c)
	stopwatch.EndWait(ctx, err)
	for _, it := range items {
		stopwatch.Follow((*hold.Hold)(it.hold))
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
	defer t.finish(&items)
	err = recipes.Rejoin(ctx, c, func(*client.Session) (waited bool, err error) {
		for err == nil && len(items) == 0 {
			_, err = again.Redo(ctx, func() (err error) { // A claim in doubt is given back, or goes with its session.
				items, err = t.try(ctx)
				return errs.Ignore(err, errReplaced)
			})
		}
		return t.waited, err
	})
	if err != nil && ctx.Err() != nil && !errors.Is(err, ErrMalformed) {
		// A malformed item is reported only once, so that error must not be dropped.
		return nil, errs.FromContext(ctx)
	}
	return items, err
}

// finish also stops the events for a take that has waited in vain, unless another has the lock.
func (t *taker) finish(items *[]*Item) {
	t.idler.leave()
	if q := t.queue; t.waited && len(*items) == 0 && q.choiceLock.TryAcquire(1) {
		q.choice.stopFollowing()
		q.choiceLock.Release(1)
	}
}

// try returns no items and no error if it is worth trying again.
func (t *taker) try(ctx context.Context) ([]*Item, error) {
	q, c := t.queue, &t.queue.choice
	if q.choiceLock.Acquire(ctx, 1) != nil {
		return nil, errs.FromContext(ctx)
	}
	if c.serves(t.limit, t.backoff) {
		return t.claimInBackground(ctx, false)
	}
	alarm, err := t.look(ctx)
	if err != nil {
		c.run = nil
	} else if len(c.run) > 0 {
		return t.claimInBackground(ctx, true)
	}
	follower, queueExists := c.follower, c.generation != 0
	var wait func(context.Context)
	if follower != nil {
		wait = follower.waiter(alarm)
	}
	q.choiceLock.Release(1)

	switch {
	case err != nil:
		return nil, err
	case t.onlyTries:
		return nil, ErrEmpty
	}
	t.waited = true
	if follower != nil { // If there is no follower, the next look starts one.
		if follower.hasEvents() {
			t.idler.join(ctx, q, queueExists)
		}
		wait(ctx)
	}
	return nil, errs.FromContext(ctx)
}

// look fills the run. If that stays empty, it returns when to look again even with no event.
func (t *taker) look(ctx context.Context) (alarm time.Time, err error) {
	c := &t.queue.choice
	c.run = nil
	c.catchUp()
	switch {
	case c.follower == nil && (t.waited || c.ranked):
		err = c.follow(ctx)
	case c.follower == nil, t.lost: // An ACL can hide a claim from the events.
		err = c.listClaims(ctx)
	}
	t.lost = false
	if err != nil {
		return alarm, err
	}
	if t.waited {
		if ready, anyFree := t.idler.readyAt(c); !anyFree || time.Now().Before(ready) {
			return ready, nil
		}
	}

	// The reply to a read comes behind the events of every write that had finished by then.
	if err = c.fill(ctx, t.limit); err == nil && c.catchUp() {
		err = t.refill(ctx, c.follower == nil)
	}
	if err != nil {
		return time.Now(), err
	}
	switch {
	case t.onlyTries && len(c.run) == 0: // A server that lags, or a deposed leader, could hide an item.
		if err = t.queue.client.CatchUp(ctx, t.queue.dir); err == nil {
			err = t.refill(ctx, true)
		}
	case !c.enough(t.limit) && c.follower == nil && !c.sharing():
		err = t.refill(ctx, true)
	case len(c.run) >= runLength && !c.ranked: // The run will last a while, so events are of no use.
		c.stopFollowing()
	}
	return time.Now(), err // What it has read may have set a back-off, so it looks again at once.
}

func (t *taker) refill(ctx context.Context, list bool) error {
	c := &t.queue.choice
	if list {
		if err := c.list(ctx); err != nil {
			return err
		}
	}
	return t.queue.choice.fill(ctx, t.limit)
}

// claimInBackground runs takeFromRun apart from its caller, who can then leave while a
// claim is on its way. That ends with the client at the latest. It needs the
// choice's lock, and releases it.
func (t *taker) claimInBackground(ctx context.Context, fresh bool) ([]*Item, error) {
	q := t.queue
	claimed, failed := make(chan []*Item), make(chan error, 1)
	go func() {
		items, err := t.takeFromRun(ctx, fresh)
		if len(items) > 0 {
			select {
			case claimed <- items:
				q.choiceLock.Release(1)
				return
			case <-ctx.Done():
				q.giveBack(items)
			}
		}
		q.choiceLock.Release(1) // Until now, the next take would have passed over what is given back.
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

// giveBack undoes claims whose caller has left. Unlike Nack it waits until they are gone, or
// until the session would have expired.
func (q *Queue) giveBack(items []*Item) {
	q.refund(items...)
	_ = q.Nack(items...) // Nobody is there to hear of a loss.
	ctx, cancel := context.WithTimeout(context.Background(), items[0].claim.Session().Timeout())
	defer cancel()
	for _, it := range items {
		calls.AwaitRemoval(ctx, it.claim)
	}
}
