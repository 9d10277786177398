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
type ConsumeOption func(*pool)

// WithConcurrency runs the function on up to n items at once, in place of one.
func WithConcurrency(n int) ConsumeOption { return func(p *pool) { p.concurrency = n } }

// WithBackoff sets the wait before an item's second attempt, which doubles for
// each further one up to longest. The default is from 100 ms to a minute.
//
// The wait counts from when a consumer sees the item. When such items are due again while new ones
// wait, Consume takes the two kinds in turn.
func WithBackoff(first, longest time.Duration) ConsumeOption {
	return func(p *pool) { p.firstDelay, p.longestDelay = first, longest }
}

// WithDeadLetter moves an item to dead, in one transaction, when it has had the
// given number of attempts. That must be another queue on the same client.
//
// If dead is full, Consume logs that and keeps the item. Each try at moving it counts as an
// attempt, so that the back-off grows.
func WithDeadLetter(dead *Queue, attempts int) ConsumeOption {
	return func(p *pool) { p.deadLetter = &deadLetterPolicy{dead, attempts} }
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
	p := &pool{queue: q, handle: handle, concurrency: 1, firstDelay: 100 * time.Millisecond, longestDelay: time.Minute}
	for _, opt := range opts {
		opt(p)
	}
	if err := p.validate(); err != nil {
		return q.fail("consume", err)
	}
	p.backoff = retry.Exponential(p.firstDelay, retry.WithMaxDelay(p.longestDelay), retry.WithoutJitter())
	return q.fail("consume", p.run(ctx))
}

// A pool is one call of Consume.
type pool struct {
	queue                    *Queue
	handle                   func(context.Context, *Item) error
	concurrency              int
	firstDelay, longestDelay time.Duration
	deadLetter               *deadLetterPolicy
	backoff                  retry.Policy
}

func (p *pool) validate() error {
	var problem string
	switch d := p.deadLetter; {
	case p.handle == nil:
		problem = "there is no function to call"
	case p.concurrency < 1:
		problem = "the concurrency must be 1 or more"
	case p.firstDelay <= 0 || p.longestDelay < p.firstDelay:
		problem = "the back-off must be positive, and its longest wait no shorter than its first"
	case d == nil:
		return nil
	case d.attempts < 1:
		problem = "an item must get 1 attempt or more"
	case d.queue == nil || !calls.SameClient(d.queue.client, p.queue.client) || d.queue.dir == p.queue.dir:
		problem = "the dead-letter queue must be another queue on the same client"
	default:
		return d.queue.invalid
	}
	return fmt.Errorf("%w: %s", client.ErrBadArguments, problem)
}

func (p *pool) run(ctx context.Context) error {
	var deliveries sync.WaitGroup
	defer deliveries.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	workers := semaphore.NewWeighted(int64(p.concurrency))
	for workers.Acquire(ctx, 1) == nil {
		free := 1
		for workers.TryAcquire(1) {
			free++
		}
		items, err := p.take(ctx, free)
		workers.Release(int64(free - len(items)))
		if errors.Is(err, ErrMalformed) {
			p.warn("a queue item is kept and passed over", "error", err)
		} else if err != nil {
			return err
		}
		for _, it := range items {
			deliveries.Go(func() {
				defer workers.Release(1)
				p.deliver(ctx, it)
			})
		}
	}
	return errs.FromContext(ctx)
}

// take waits while the session has no room for another claim, since that passes when
// whatever has filled it lets go.
func (p *pool) take(ctx context.Context, limit int) (items []*Item, err error) {
	c := p.queue.client.Patient()
	sessionFull := func(err error) bool { return errors.Is(err, calls.ErrSessionFull) }
	err = again.Repeat(ctx, c, sessionFull, func() error {
		items, err = (&taker{queue: p.queue, limit: limit, backoff: &p.backoff}).take(ctx, c)
		return err
	})
	return items, err
}

func (p *pool) warn(message string, attrs ...any) {
	p.queue.client.Logger().With("queue", p.queue.dir).Warn(message, attrs...)
}
