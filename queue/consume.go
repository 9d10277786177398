package queue

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/retry"
)

// A ConsumeOption configures one call of [Queue.Consume].
type ConsumeOption func(*consumer)

// WithConcurrency runs the function on up to n items at once, in place of one.
func WithConcurrency(n int) ConsumeOption { return func(cs *consumer) { cs.concurrency = n } }

// WithBackoff sets the wait before an item's second attempt, which doubles for
// each further one up to longest. The default is from 100 ms to a minute.
//
// The wait counts from when a consumer sees the item. When such items are due again while new ones
// wait, Consume takes the two kinds in turn.
func WithBackoff(first, longest time.Duration) ConsumeOption {
	return func(cs *consumer) { cs.firstDelay, cs.longestDelay = first, longest }
}

// WithDeadLetter moves an item to dead, in one transaction, when it has had the
// given number of attempts. That must be another queue on the same client.
//
// If dead is full, Consume logs that and keeps the item. Each try at moving it counts as an
// attempt, so that the back-off grows.
func WithDeadLetter(dead *Queue, attempts int) ConsumeOption {
	return func(cs *consumer) { cs.deadLetter = &deadLetterPolicy{dead, attempts} }
}

type deadLetterPolicy struct {
	queue    *Queue
	attempts int
}

// Consume calls handle for each item until ctx ends. It acknowledges the item if
// handle returns nil, and logs the failure and returns the item if it fails or
// panics. The function's context ends with ctx, or when the claim is lost,
// and has the holds of ctx.
//
// An item that has had an attempt, also one that ended in a crash, waits out its
// back-off in the queue. Without [WithDeadLetter] it is tried for
// ever. A shutdown uses up no attempt of an item that handle has not been given.
//
// When ctx ends, Consume waits for the running calls, acknowledges those that
// succeed, and returns the context's error. It carries on through any outage,
// and returns sooner only on an error that would last, such as a closed client.
func (q *Queue) Consume(ctx context.Context, handle func(context.Context, *Item) error, opts ...ConsumeOption) error {
	cs := &consumer{queue: q, handle: handle, concurrency: 1, firstDelay: 100 * time.Millisecond, longestDelay: time.Minute}
	for _, opt := range opts {
		opt(cs)
	}
	if err := cs.validate(); err != nil {
		return q.fail("consume", err)
	}
	cs.backoff = retry.Exponential(cs.firstDelay, retry.WithMaxDelay(cs.longestDelay), retry.WithoutJitter())
	return q.fail("consume", cs.run(ctx))
}

// A consumer is one call of Consume.
type consumer struct {
	queue                    *Queue
	handle                   func(context.Context, *Item) error
	concurrency              int
	firstDelay, longestDelay time.Duration
	deadLetter               *deadLetterPolicy
	backoff                  retry.Policy
}

func (cs *consumer) validate() error {
	var problem string
	switch d := cs.deadLetter; {
	case cs.handle == nil:
		problem = "there is no function to call"
	case cs.concurrency < 1:
		problem = "the concurrency must be 1 or more"
	case cs.firstDelay <= 0 || cs.longestDelay < cs.firstDelay:
		problem = "the back-off must be positive, and its longest wait no shorter than its first"
	case d == nil:
		return nil
	case d.attempts < 1:
		problem = "an item must get 1 attempt or more"
	case d.queue == nil || !calls.SameClient(d.queue.client, cs.queue.client) || d.queue.dir == cs.queue.dir:
		problem = "the dead-letter queue must be another queue on the same client"
	default:
		return d.queue.invalid
	}
	return fmt.Errorf("%w: %s", client.ErrBadArguments, problem)
}

func (cs *consumer) run(ctx context.Context) error {
	var deliveries sync.WaitGroup
	defer deliveries.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	workers := semaphore.NewWeighted(int64(cs.concurrency))
	for workers.Acquire(ctx, 1) == nil {
		free := 1
		for workers.TryAcquire(1) {
			free++
		}
		items, err := cs.take(ctx, free)
		workers.Release(int64(free - len(items)))
		if errors.Is(err, ErrMalformed) {
			cs.warn("a queue item is kept and passed over", "error", err)
		} else if err != nil {
			return err
		}
		for _, it := range items {
			deliveries.Go(func() {
				defer workers.Release(1)
				cs.deliver(ctx, it)
			})
		}
	}
	return errs.FromContext(ctx)
}

// take waits while the session has no room for another claim, since that passes when
// whatever has filled it lets go.
func (cs *consumer) take(ctx context.Context, limit int) (items []*Item, err error) {
	c := cs.queue.client.Patient()
	sessionFull := func(err error) bool { return errors.Is(err, calls.ErrSessionFull) }
	err = again.Repeat(ctx, c, sessionFull, func() error {
		items, err = (&taker{queue: cs.queue, limit: limit, backoff: &cs.backoff}).take(ctx, c)
		return err
	})
	return items, err
}

func (cs *consumer) warn(message string, attrs ...any) {
	cs.queue.client.Logger().With("queue", cs.queue.dir).Warn(message, attrs...)
}
