package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/internal/blocks/subscription"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// refundWait is how long a cancelled take waits for its claim to be given back,
// so that a client which is closed next does not cut that short.
const refundWait = 500 * time.Millisecond

// A taker is one call on its way to a claim. Each try looks for free items, and then either claims them
// or waits for an event.
type taker struct {
	queue     *Queue
	limit     int
	onlyTries bool
	takeLock  *semaphore.Weighted // if set, it waits behind others there
	backoff   backoff             // if set, an item that has had an attempt is passed over for a while

	waited       bool                       // it has found the queue empty
	subscription *subscription.Subscription // on which it has waited last
	idler        idler
	lookedAt     int  // reader.reads, as its last look began
	lostClaim    bool // another consumer was first to claim what its last look found
}

// take waits for connections as c does. Its calls use the queue's own client, so readerLock is
// not held through an outage for longer than the retry policy allows.
func (t *taker) take(ctx context.Context, c *client.Client) ([]*Item, error) {
	stopwatch := hold.StartWait(t.queue.client, client.RecipeQueue, t.queue.dir)
	items, err := t.awaitClaims(ctx, c)
	t.finish(len(items) > 0)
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
	try := func() (err error) {
		items, err = t.try(ctx)
		return err
	}
	err = recipes.Rejoin(ctx, c, func(*client.Session) (waited bool, err error) {
		for err == nil && len(items) == 0 {
			_, err = again.Redo(ctx, try) // A claim in doubt is given back, or goes with its session.
		}
		return t.waited, err
	})
	if err != nil && ctx.Err() != nil && !errors.Is(err, ErrMalformed) {
		// A malformed item is reported only once, so that error must not be dropped.
		return nil, errs.FromContext(ctx)
	}
	return items, err
}

// finish removes the idler's node. It stops the subscription if this take got nothing and no other is waiting.
func (t *taker) finish(served bool) {
	t.idler.leave()
	if !t.waited {
		return
	}
	others := t.queue.waiters.Add(-1)
	if others == 0 && !served && t.subscription != nil {
		t.subscription.Stop()
	}
}

// try returns no items and no error if it is worth trying again.
func (t *taker) try(ctx context.Context) ([]*Item, error) {
	q := t.queue
	if q.readerLock.Acquire(ctx, 1) != nil {
		return nil, errs.FromContext(ctx)
	}
	found, err := t.look(ctx)
	if err == nil && len(found.entries) > 0 {
		return t.claimInBackground(ctx, found.entries)
	}
	wait := t.prepareToWait(found.alarm)
	q.readerLock.Release(1)

	switch {
	case err != nil:
		return nil, err
	case t.onlyTries:
		return nil, ErrEmpty
	}
	if !t.waited {
		t.waited = true
		q.waiters.Add(1)
	}
	wait(ctx)
	return nil, errs.FromContext(ctx)
}

// A finding is the outcome of a look.
type finding struct {
	entries []*entry  // to claim
	alarm   time.Time // if there are none, when to look again even with no event
}

// look needs readerLock.
func (t *taker) look(ctx context.Context) (finding, error) {
	r := &t.queue.reader
	w := wish{limit: min(t.limit, maxBatch), room: r.maxItemSize(), backoff: t.backoff, now: time.Now()}
	t.lookedAt = r.reads
	r.reviewDeliveries()
	r.takeEvents()
	if !t.lostClaim { // On a slow link one try outlasts a lane, which would then never get narrow enough.
		r.backlog.lane.expire(w.now)
	}
	t.lostClaim = false
	if t.waited {
		return t.lookAfterWaiting(ctx, w)
	}

	c := r.backlog.choose(w)
	if c.extent == full && c.needsNoUpdate {
		return finding{entries: c.entries}, nil
	}
	// A new item may have got ahead, or the event of one that was returned may be on its way.
	updates := !c.needsNoUpdate && (r.backlog.ranked || r.subscription != nil)
	if updates {
		if err := r.update(ctx); err != nil {
			return finding{}, err
		}
	}
	entries, err := r.find(ctx, w, updates)
	if err == nil && len(entries) == 0 && t.onlyTries {
		entries, err = t.findAfterCatchingUp(ctx, w)
	}
	return finding{entries: entries, alarm: w.now}, err
}

// findAfterCatchingUp sees an item that a server which lags, or a deposed leader, has hidden.
func (t *taker) findAfterCatchingUp(ctx context.Context, w wish) ([]*entry, error) {
	r := &t.queue.reader
	if err := r.client.CatchUp(ctx, r.dir); err != nil {
		return nil, err
	}
	return r.find(ctx, w, false)
}

// lookAfterWaiting goes by the events, and lets the other waiting consumers go first if they are before it.
func (t *taker) lookAfterWaiting(ctx context.Context, w wish) (finding, error) {
	r := &t.queue.reader
	if r.subscription == nil {
		if err := r.subscribe(ctx); err != nil {
			return finding{}, err
		}
		w.now = time.Now()
	}
	ready, anyFree := t.idler.readyAt(&r.feed, w)
	if !anyFree || w.now.Before(ready) {
		return finding{alarm: ready}, nil
	}
	entries, err := r.find(ctx, w, true)
	return finding{entries: entries, alarm: w.now}, err
}

// prepareToWait needs readerLock, and returns the wait itself, which does not.
func (t *taker) prepareToWait(alarm time.Time) func(context.Context) {
	r := &t.queue.reader
	s := r.subscription
	if s == nil || !t.waited { // The next look has a subscription, and knows how long to wait.
		return func(context.Context) {}
	}
	t.subscription = s
	r.renewAllowance()
	awaitNews := s.Waiter(alarm)
	queueExists := r.backlog.generation != 0
	return func(ctx context.Context) {
		if s.HasEvents() {
			t.idler.join(ctx, t.queue.store, queueExists)
		}
		awaitNews(ctx)
	}
}

// claimInBackground claims apart from its caller, who can then leave while a claim is on its way. That
// ends with the client at the latest. It needs readerLock, and releases it.
func (t *taker) claimInBackground(ctx context.Context, entries []*entry) ([]*Item, error) {
	q := t.queue
	claimed, failed := make(chan []*Item), make(chan error, 1)
	go func() {
		items, err := t.claim(ctx, entries)
		if len(items) > 0 {
			select {
			case claimed <- items:
				q.readerLock.Release(1)
				return
			case <-ctx.Done():
				q.giveBack(items)
			}
		}
		q.readerLock.Release(1) // Until now, the next take would have passed over what is given back.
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

// claim needs readerLock, and tells the reader how it went.
func (t *taker) claim(ctx context.Context, entries []*entry) ([]*Item, error) {
	q, r := t.queue, &t.queue.reader
	if r.pin.generation != r.backlog.generation {
		r.pin = pin{generation: r.backlog.generation}
	}
	head := entries[0]
	if head.content.err != nil {
		return nil, r.shelve(head, head.content.err)
	}
	if !head.content.isPlain() {
		return nil, t.split(ctx, head)
	}

	items, err := q.claim(ctx, &r.pin, entries)
	for errors.Is(err, ErrTooLarge) && len(entries) > 1 {
		entries = entries[:len(entries)/2]
		items, err = q.claim(ctx, &r.pin, entries)
	}
	if len(items) == 0 {
		return nil, t.noteRefusal(entries, err)
	}
	for _, it := range items {
		r.noteDelivery(it)
	}
	r.backlog.retried = slices.ContainsFunc(items, func(it *Item) bool { return it.Attempts > 1 })
	return items, nil
}

// noteRefusal returns nil if the take should go on.
func (t *taker) noteRefusal(entries []*entry, err error) error {
	r := &t.queue.reader
	rewritten, taken := refusedAt(rewriteStep, entries, err), refusedAt(claimStep, entries, err)
	switch {
	case errors.Is(err, client.ErrNoAuth) && rewritten != nil:
		return r.shelve(rewritten, err)
	case errors.Is(err, ErrTooLarge) && len(entries[0].content.data) > r.maxItemSize():
		return r.shelve(entries[0], err)
	case errors.Is(err, errReplaced):
		r.reset()
		return nil
	case contested(err):
		lost := cmp.Or(taken, rewritten)
		// If a subscription ended during the read, it may have missed a claim from long before.
		justFound := lost != nil && lost.content.read > t.lookedAt && r.backlog.isCurrent(lost)
		if taken != nil { // An ACL can hide a claim from the events.
			r.backlog.set(taken, claimed)
		}
		r.noteLoss(justFound)
		t.lostClaim = true
		if r.backlog.lane.crowded() && !t.waited { // The events of a busy crowd cost more than a listing.
			r.unsubscribe()
		}
		return nil
	default:
		r.dropCache()
		return err
	}
}

// split replaces a node that has several items with parts.
func (t *taker) split(ctx context.Context, e *entry) error {
	r := &t.queue.reader
	r.backlog.ranked = true // The parts will overtake the other entries, even if the listing below fails.
	err := r.commitClaims(ctx, &r.pin, r.splitOps(e), 0)
	e.content = nil
	switch {
	case errors.Is(err, ErrTooLarge):
		return r.shelve(e, err)
	case err == nil, contested(err), errors.Is(err, errReplaced):
		return r.relist(ctx)
	default:
		return err
	}
}
