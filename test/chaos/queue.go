package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/queue"
)

// A queueLane is one queue, and the records of it.
type queueLane struct {
	*run
	books  manifest
	claims *claimBook // nil where G1 does not keep claims apart
}

func queueWorkload(_ context.Context, r *run) error {
	(&queueLane{run: r, claims: new(claimBook)}).add("sheltered queue", "/sheltered-queue", r.sheltered())
	(&queueLane{run: r}).add("queue", "/queue", r.members[shelteredMembers:])
	addMovingQueue(r, r.sheltered()[:4])
	r.prey = append(r.prey, "/queue/work/qn-*") // claims
	return nil
}

func (l *queueLane) add(name, path string, members []*member) {
	for _, m := range members {
		q := queue.New(m.Client, path)
		l.addWorker(name+" put", m, 400*time.Millisecond, func(ctx context.Context) (bool, error) { return l.put(ctx, m, q) })
		switch m.id % 4 {
		case 0, 1:
			l.addWorker(name+" take", m, 100*time.Millisecond, func(ctx context.Context) (bool, error) { return l.take(ctx, m, q) })
		case 2:
			l.addWorker(name+" consume", m, 100*time.Millisecond, func(ctx context.Context) (bool, error) { return l.consume(ctx, m, q) })
		}
	}
	l.finishers = append(l.finishers, func(ctx context.Context) error {
		if err := l.drain(ctx, queue.New(l.operator, path)); err != nil {
			return fmt.Errorf("drain the %s: %w", name, err)
		}
		return l.books.balance()
	})
}

func (l *queueLane) put(ctx context.Context, m *member, q *queue.Queue) (bool, error) {
	batch, items := l.books.newBatch(1 + rand.N(3))
	outcome, err := m.write(ctx, func() error { return q.Put(ctx, items...) })
	batch.put = outcome
	if outcome == inDoubt {
		l.note("queue writes in doubt")
	}
	return outcome == applied, err
}

// deliver records the items of a call that began after so many acknowledgements.
func (l *queueLane) deliver(acks int, items ...*queue.Item) (err error) {
	for _, item := range items {
		err = errors.Join(err, l.books.deliver(item, acks))
		if l.claims != nil {
			err = errors.Join(err, l.claims.enter(item))
		}
	}
	return err
}

// work stands for what is done under a claim.
func (l *queueLane) work(ctx context.Context, m *member, item *queue.Item) {
	m.work(ctx)
	if l.claims != nil && errors.Is(item.Err(), queue.ErrLost) {
		l.note("claims lost to the network or a server")
	}
}

// takeSome claims items in either of the ways that wait.
func takeSome(ctx context.Context, q *queue.Queue) ([]*queue.Item, error) {
	if oneIn(4) {
		item, err := q.Take(ctx)
		return []*queue.Item{item}, err
	}
	return q.TakeBatch(ctx, 2+rand.N(3))
}

func (l *queueLane) take(ctx context.Context, m *member, q *queue.Queue) (bool, error) {
	acks := l.books.acksSoFar()
	items, err := takeSome(ctx, q)
	if err != nil {
		return false, unexcused(ctx, err)
	}
	if err := l.deliver(acks, items...); err != nil {
		return false, err
	}
	l.work(items[0].Context(), m, items[0])
	outcome := notApplied
	if !oneIn(8) {
		if outcome, err = m.write(ctx, func() error { return q.Ack(ctx, items...) }, queue.ErrLost); outcome == inDoubt {
			l.note("queue writes in doubt")
		}
	}
	return outcome == applied, errors.Join(err, l.books.acknowledge(outcome, items...), errs.Ignore(q.Nack(items...), queue.ErrLost))
}

// consume runs Consume until it has handled an item. It does not say how its
// acknowledgements end, so they all count as in doubt.
func (l *queueLane) consume(ctx context.Context, m *member, q *queue.Queue) (handled bool, violation error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	acks := l.books.acksSoFar()
	err := q.Consume(ctx, func(ctx context.Context, item *queue.Item) error {
		violation = errors.Join(violation, l.deliver(acks, item))
		l.work(ctx, m, item)
		if oneIn(8) {
			violation = errors.Join(violation, l.books.mayRefund(item))
			return errOnPurpose
		}
		handled, violation = true, errors.Join(violation, l.books.acknowledge(inDoubt, item))
		cancel()
		return nil
	}, queue.WithBackoff(time.Millisecond, 10*time.Millisecond))
	return handled, errors.Join(violation, unexcused(patiently(ctx), err))
}

func (l *queueLane) drain(ctx context.Context, q *queue.Queue) error {
	for {
		if n, err := q.Len(ctx); n == 0 || err != nil {
			return err
		}
		// The last items may be on their way out.
		taking, cancel := l.withTimeout(ctx, time.Second)
		acks := l.books.acksSoFar()
		items, err := q.TakeBatch(taking, 100)
		err = unexcused(taking, err)
		cancel()
		if err = errors.Join(err, l.deliver(acks, items...), q.Ack(ctx, items...), l.books.acknowledge(applied, items...)); err != nil {
			return err
		}
	}
}
