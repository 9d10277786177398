package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/combine"
)

// Put appends all the items in order, or none. It fails with [ErrFull] if they
// would take the backlog past its bound. Concurrent calls on one client are combined
// into one write, and never pass the bound. Puts on different clients can, together.
//
// An item must be at least 16 KiB smaller than the client's limit for a request, and all items must
// fit in one request. Otherwise Put fails with [ErrTooLarge].
//
// Combined calls still succeed or fail each as a whole, through any number of Queue values. If
// someone deletes the queue while a put is in doubt, it fails with [ErrOutcomeUnknown].
func (q *Queue) Put(ctx context.Context, items ...[]byte) error {
	return q.fail("put in", q.put(ctx, q.puts, marked(q.defaultMark(), items)))
}

// PutPriority is Put for a queue made [WithPriorities]. The lowest goes first.
func (q *Queue) PutPriority(ctx context.Context, priority int32, items ...[]byte) error {
	if !q.prioritized {
		return q.fail("put in", fmt.Errorf("%w: a priority needs WithPriorities", client.ErrBadArguments))
	}
	return q.fail("put in", q.put(ctx, q.puts, marked(priorityMark(priority), items)))
}

// PutAt is Put for a queue made [WithDelays]. The items are not delivered before
// due, by the consumer's clock.
func (q *Queue) PutAt(ctx context.Context, due time.Time, items ...[]byte) error {
	if !q.delayed {
		return q.fail("put in", fmt.Errorf("%w: a delay needs WithDelays", client.ErrBadArguments))
	}
	return q.fail("put in", q.put(ctx, q.puts, marked(dueMark(due.Add(time.Millisecond-1)), items)))
}

// A newItem is one item of a put.
type newItem struct {
	mark string
	data []byte
	note []byte // nil unless it is a dead letter, which is put alone
}

func marked(mark string, items [][]byte) []newItem {
	all := make([]newItem, len(items))
	for i, data := range items {
		all[i] = newItem{mark: mark, data: data}
	}
	return all
}

// put commits the steps in also with the items.
func (q *Queue) put(ctx context.Context, writer *combine.Writer[*batch], items []newItem, also ...client.Op) error {
	if q.invalid != nil || len(items) == 0 {
		return q.invalid
	}
	b := &batch{items: items, also: also}
	for i, item := range items {
		if limit := q.maxItemSize(); len(item.data) > limit {
			return fmt.Errorf("item %d of %d bytes is %w: the limit is %d", i, len(item.data), ErrTooLarge, limit)
		}
		b.size += len(item.data)
		if b.size > calls.MaxRequestSize(q.client) {
			return fmt.Errorf("the batch is %w: the limit is %d bytes", ErrTooLarge, calls.MaxRequestSize(q.client))
		}
	}
	return writer.Do(ctx, b)
}

// maxItemSize leaves room for the rest of a claim, which rewrites the item, and
// of a move to a dead-letter queue.
func (q store) maxItemSize() int {
	limit := calls.MaxRequestSize(q.client)
	return limit - min(limit/2, 16<<10)
}
