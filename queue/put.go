package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/sequence"
)

// Put appends all the items in order, or none. It fails with [ErrFull] if they
// would take the backlog past its bound. Puts that run at the same time do not
// see each other, so together they can overshoot it.
func (q *Queue) Put(ctx context.Context, items ...[]byte) error {
	return q.fail("put in", q.put(ctx, q.defaultMark(), items))
}

// PutPriority is Put for a queue made [WithPriorities]. The lowest goes first.
func (q *Queue) PutPriority(ctx context.Context, priority int32, items ...[]byte) error {
	if !q.prioritized {
		return q.fail("put in", fmt.Errorf("%w: a priority needs WithPriorities", client.ErrBadArguments))
	}
	return q.fail("put in", q.put(ctx, priorityMark(priority), items))
}

// PutAt is Put for a queue made [WithDelays]. The items are not delivered before
// due, by the consumer's clock.
func (q *Queue) PutAt(ctx context.Context, due time.Time, items ...[]byte) error {
	if !q.delayed {
		return q.fail("put in", fmt.Errorf("%w: a delay needs WithDelays", client.ErrBadArguments))
	}
	return q.fail("put in", q.put(ctx, dueMark(due.Add(time.Millisecond-1)), items))
}

// put commits the steps in also with the items.
func (q store) put(ctx context.Context, mark string, items [][]byte, also ...client.Op) error {
	if q.invalid != nil || len(items) == 0 {
		return q.invalid
	}
	ops, total := also, 0
	for i, item := range items {
		if limit := q.maxItemSize(); len(item) > limit {
			return fmt.Errorf("item %d of %d bytes is %w: the limit is %d", i, len(item), ErrTooLarge, limit)
		}
		if total += len(item); total > q.client.MaxRequestSize() {
			return fmt.Errorf("the batch is %w: the limit is %d bytes", ErrTooLarge, q.client.MaxRequestSize())
		}
		ops = append(ops, client.CreateOp(q.itemPath(q.stem(mark)), q.encode(item), client.WithMode(client.PersistentSequential)))
	}
	return q.useReceipt(ctx, func(r *client.Receipt) error {
		_, stat, err := q.client.Exists(ctx, q.dir)
		switch backlog := max(stat.NumChildren-1, 0); { // less the work directory
		case err != nil:
			return err
		case backlog+len(items) > q.maxBacklog:
			return fmt.Errorf("%w: it has %d of %d items, and no room for %d more", ErrFull, backlog, q.maxBacklog, len(items))
		case creations(stat)+int64(len(items)) > lastSequence:
			return ErrSequenceExhausted
		}
		_, err = q.client.Multi(ctx, append(ops, r.Op())...)
		return err
	})
}

// lastSequence leaves room for puts in flight below the number at which the
// server stops counting.
const lastSequence = sequence.Last - 1<<20

// maxItemSize leaves room for the rest of a claim, which rewrites the item, and
// of a move to a dead-letter queue.
func (q store) maxItemSize() int {
	limit := q.client.MaxRequestSize()
	return limit - min(limit/2, 16<<10)
}
