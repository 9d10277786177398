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
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
)

// A ConsumeOption configures one call of [Queue.Consume].
type ConsumeOption func(*consumer)

// WithConcurrency runs the function on up to n items at once, in place of one. With math.MaxInt
// the only limit is the number of claims that a session can have.
func WithConcurrency(n int) ConsumeOption { return func(cs *consumer) { cs.concurrency = n } }

// WithDrain lets the calls that are running finish when Consume's context ends. Consume claims nothing
// more, and their contexts end only after d. Without it they end at once.
func WithDrain(d time.Duration) ConsumeOption { return func(cs *consumer) { cs.drain = d } }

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
// The item keeps its data and its priority. [Queue.Peek] on dead shows its [DeadLetter], and
// [Queue.Move] brings it back.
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
// ever.
//
// When ctx ends, Consume waits for the running calls, and returns the context's error; see also
// [WithDrain]. It acknowledges the calls that succeed, and one that the shutdown has cut short counts as
// no attempt. Close the client only after Consume has returned. It carries on through any outage,
// and returns sooner only on an error that would last, such as a closed client.
func (q *Queue) Consume(ctx context.Context, handle func(context.Context, *Item) error, opts ...ConsumeOption) error {
	cs := &consumer{queue: q, handle: handle, concurrency: 1, firstDelay: 100 * time.Millisecond, longestDelay: time.Minute}
	for _, opt := range opts {
		opt(cs)
	}
	if err := cs.validate(); err != nil {
		return q.fail("consume", err)
	}
	cs.backoff = newBackoff(cs.firstDelay, cs.longestDelay)
	return q.fail("consume", cs.run(ctx))
}

// A consumer is one call of Consume.
type consumer struct {
	queue                    *Queue
	handle                   func(context.Context, *Item) error
	concurrency              int
	drain                    time.Duration
	firstDelay, longestDelay time.Duration
	deadLetter               *deadLetterPolicy
	backoff                  backoff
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
	case cs.drain < 0:
		problem = "the time to drain must not be negative"
	case d == nil:
		return nil
	case d.attempts < 1:
		problem = "an item must get 1 attempt or more"
	default:
		return cs.queue.checkPartner(d.queue, "the dead-letter queue")
	}
	return fmt.Errorf("%w: %s", client.ErrBadArguments, problem)
}

func (cs *consumer) run(ctx context.Context) error {
	claiming, stopClaiming := context.WithCancel(ctx)
	working, stopWorking := cs.workingContext(claiming)
	defer stopWorking()
	var running sync.WaitGroup
	defer running.Wait()
	defer stopClaiming()
	running.Go(func() { cs.queue.reportBacklog(claiming) })

	workers := semaphore.NewWeighted(int64(cs.concurrency))
	for workers.Acquire(claiming, 1) == nil {
		free := 1
		for free < maxBatch && workers.TryAcquire(1) {
			free++
		}
		items, err := cs.take(claiming, free)
		workers.Release(int64(free - len(items)))
		if errors.Is(err, ErrMalformed) {
			cs.warn("a queue item is kept and passed over", "error", err)
		} else if err != nil {
			return err
		}
		for _, it := range items {
			running.Go(func() {
				defer workers.Release(1)
				delivery{cs, it, claiming, working}.run()
			})
		}
	}
	return errs.FromContext(claiming)
}

// workingContext returns the context of the running calls, which outlasts claiming by the time to drain.
func (cs *consumer) workingContext(claiming context.Context) (_ context.Context, stop func()) {
	if cs.drain == 0 {
		return claiming, func() {}
	}
	working, cancel := context.WithCancelCause(context.WithoutCancel(claiming))
	var timer sync.WaitGroup
	timer.Go(func() {
		<-claiming.Done()
		chans.Sleep(working, cs.drain)
		cancel(context.Cause(claiming))
	})
	return working, func() {
		cancel(nil)
		timer.Wait()
	}
}

func (cs *consumer) take(ctx context.Context, limit int) (items []*Item, err error) {
	err = cs.awaitRoom(ctx, func() error {
		t := &taker{queue: cs.queue, limit: limit, backoff: cs.backoff}
		items, err = t.take(ctx, cs.queue.client.Patient())
		return err
	})
	return items, err
}

// awaitRoom repeats a call while the session has no room for another claim or receipt, since that passes
// when whatever has filled it lets go.
func (cs *consumer) awaitRoom(ctx context.Context, call func() error) error {
	sessionFull := func(err error) bool { return errors.Is(err, calls.ErrSessionFull) }
	return again.Repeat(ctx, cs.queue.client.Patient(), sessionFull, call)
}

func (cs *consumer) warn(message string, attrs ...any) {
	cs.queue.client.Logger().With("queue", cs.queue.dir).Warn(message, attrs...)
}
