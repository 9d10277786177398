package queue

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/retry"
)

// A ConsumeOption configures one call of [Queue.Consume].
type ConsumeOption func(*pool)

// WithConcurrency runs the function on up to n items at once, in place of one.
func WithConcurrency(n int) ConsumeOption { return func(p *pool) { p.concurrency = n } }

// WithBackoff sets the wait before an item's second attempt, which doubles for
// each further one up to longest. The default is from 100 ms to a minute.
func WithBackoff(first, longest time.Duration) ConsumeOption {
	return func(p *pool) { p.firstDelay, p.longestDelay = first, longest }
}

// WithDeadLetter moves an item to dead, in one transaction, when it has had the
// given number of attempts. That must be another queue on the same client.
func WithDeadLetter(dead *Queue, attempts int) ConsumeOption {
	return func(p *pool) { p.deadLetter = &deadLetter{dead, attempts} }
}

type deadLetter struct {
	queue    *Queue
	attempts int
}

// Consume calls handle for each item until ctx ends. It acknowledges the item if
// handle returns nil, and logs the failure and returns the item if it fails or
// panics. The function's context ends with ctx, or when the claim is lost,
// and has the holds of ctx.
//
// An item that has had an attempt, also one that ended in a crash, waits out its
// back-off without taking up a worker. Without [WithDeadLetter] it is tried for
// ever.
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
	p.intake, p.workers = make(chans.Slots, p.concurrency), make(chans.Slots, p.concurrency)
	p.retries.room = chans.NewBell()
	return q.fail("consume", p.run(ctx))
}

// A pool is one call of Consume.
type pool struct {
	queue                    *Queue
	handle                   func(context.Context, *Item) error
	concurrency              int
	firstDelay, longestDelay time.Duration
	deadLetter               *deadLetter

	intake  chans.Slots // taken from before a claim until the item is done or backs off
	workers chans.Slots // taken for an attempt
	retries waitingRoom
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
	case d.queue == nil || d.queue.client != p.queue.client || d.queue.dir == p.queue.dir:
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

	for p.intake.Take(ctx) == nil {
		room := 1
		for p.intake.TryTake() {
			room++
		}
		items, err := p.queue.take(ctx, &taker{queue: p.queue, calls: retry.WithoutLimits(ctx), limit: room, retries: &p.retries})
		p.intake.Give(room - len(items))
		if errors.Is(err, ErrMalformed) {
			p.warn("a queue item is kept and passed over", "error", err)
		} else if err != nil {
			return err
		}
		for _, it := range items {
			if it.Attempts == 1 {
				deliveries.Go(func() { p.deliver(ctx, it) })
				continue
			}
			p.retries.add(1, 0)
			p.intake.Give(1)
			deliveries.Go(func() { p.redeliver(ctx, it) })
		}
	}
	return errs.FromContext(ctx)
}

// deliver sees a new item through, and gives its intake slot back.
func (p *pool) deliver(ctx context.Context, it *Item) {
	defer p.intake.Give(1)
	p.attemptAfter(ctx, it, p.workers.Take)
}

// redeliver keeps an item in the waiting room until it has a worker.
func (p *pool) redeliver(ctx context.Context, it *Item) {
	leave := sync.OnceFunc(func() { p.retries.add(-1, 0) })
	defer leave()
	p.attemptAfter(ctx, it, func(ctx context.Context) error {
		defer leave()
		if err := p.backOff(ctx, it); err != nil {
			return err
		}
		p.retries.add(0, 1)
		defer p.retries.add(0, -1)
		return p.workers.Take(ctx)
	})
}

// attemptAfter releases the claim in any case. What went wrong has been logged.
func (p *pool) attemptAfter(ctx context.Context, it *Item, awaitWorker func(context.Context) error) {
	_ = it.hold.Run(ctx, func(ctx context.Context) error {
		if awaitWorker(ctx) == nil {
			p.attempt(ctx, it)
		}
		return nil
	})
}

// backOff waits before an attempt, not after one, so that it follows a crash
// too. The claim keeps other consumers off the item meanwhile.
func (p *pool) backOff(ctx context.Context, it *Item) error {
	delay := p.firstDelay
	for n := 2; n < it.Attempts && delay < p.longestDelay; n++ {
		delay += min(delay, p.longestDelay-delay)
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// attempt needs a worker's slot, and gives it back.
func (p *pool) attempt(ctx context.Context, it *Item) {
	defer p.workers.Give(1)
	data := it.Data
	if p.deadLetter != nil {
		if data = bytes.Clone(data); it.Attempts > p.deadLetter.attempts { // handle may change it.Data
			p.bury(it, data)
			return
		}
	}
	switch err := p.call(ctx, it); {
	case errors.Is(it.hold.Err(), ErrReleased): // handle has settled it itself
	case err == nil:
		// Its own context outlasts a shutdown, and an outage only as long as the claim.
		if err := it.Ack(retry.WithoutLimits(it.Context())); err != nil {
			p.warn("a finished queue item may be delivered again", "item", it.ID, "error", err)
		}
	case ctx.Err() != nil: // it was interrupted, which is no verdict on the item
	default:
		p.warn("a queue item failed", "item", it.ID, "attempt", it.Attempts, "error", err)
		if p.deadLetter != nil && it.Attempts == p.deadLetter.attempts {
			p.bury(it, data)
		}
	}
}

func (p *pool) call(ctx context.Context, it *Item) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	if err := errs.FromContext(ctx); err != nil {
		return err
	}
	return p.handle(ctx, it)
}

func (p *pool) bury(it *Item, data []byte) {
	dead := p.deadLetter.queue
	err := p.queue.remove([]*Item{it}, func(ops []client.Op) error {
		return dead.put(retry.WithoutLimits(it.Context()), dead.defaultMark(), [][]byte{data}, ops...)
	})
	if err != nil {
		p.warn("cannot move an item to the dead-letter queue; it is kept", "item", it.ID, "to", dead.dir, "error", err)
		return
	}
	p.warn("moved an item to the dead-letter queue", "item", it.ID, "to", dead.dir)
}

func (p *pool) warn(message string, attrs ...any) {
	p.queue.client.Logger().With("queue", p.queue.dir).Warn(message, attrs...)
}
