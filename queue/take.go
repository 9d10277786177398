package queue

import (
	"context"
)

// maxBatch keeps a batch's claims well within what one session may own.
const maxBatch = 1000

// Take waits for an item and claims it. The context bounds the wait, not the
// claim. Once it is waiting, it carries on through any outage. If the context
// ends as it claims, it gives the item back with no attempt counted, and waits
// half a second at most for that.
//
// It claims the first item that is free. For a second after it has lost a race for an item
// to another consumer, or for as long as one call keeps losing, it prefers a random part of the
// items, so that they do not fight over each. That part does not reach far past the items of the
// most urgent priority. In that time it also looks for new items only if it knows of no free one.
//
// An error that matches [ErrMalformed] concerns one item: call Take again.
//
// Such an item has a broken frame, may not be read or written, is too large to claim, or has a
// future due time in a queue without [WithDelays]. Consume logs it and goes on. The item is reported
// once, and is quietly tried again every 20 s.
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
