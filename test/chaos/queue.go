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

func queueWorkload(_ context.Context, r *run) error {
	const path = "/queue"
	books := new(manifest)
	for _, m := range r.members {
		q := queue.New(m.Client, path)
		r.addWorker("queue put", m, 400*time.Millisecond, func(ctx context.Context) (bool, error) {
			batch, items := books.newBatch(1 + rand.N(3))
			outcome, err := m.write(ctx, func() error { return q.Put(ctx, items...) })
			if batch.put = outcome; outcome == inDoubt {
				r.note("queue writes in doubt")
			}
			return outcome == applied, err
		})
		switch m.id % 4 {
		case 0, 1:
			r.addWorker("queue take", m, 100*time.Millisecond, func(ctx context.Context) (bool, error) { return r.take(ctx, m, q, books) })
		case 2:
			r.addWorker("queue consume", m, 100*time.Millisecond, func(ctx context.Context) (bool, error) { return consume(ctx, m, q, books) })
		}
	}
	r.prey = append(r.prey, path+"/work/qn-*") // claims
	r.finishers = append(r.finishers, func(ctx context.Context) error {
		if err := drain(ctx, queue.New(r.operator, path), books); err != nil {
			return fmt.Errorf("drain the queue: %w", err)
		}
		return books.balance()
	})
	return nil
}

func (r *run) take(ctx context.Context, m *member, q *queue.Queue, books *manifest) (bool, error) {
	acks := books.acksSoFar()
	items, err := q.TakeBatch(ctx, 1+rand.N(4))
	if err != nil {
		return false, unexcused(ctx, err)
	}
	for _, item := range items {
		if err := books.deliver(item, acks); err != nil {
			return false, err
		}
	}
	m.work(items[0].Context())
	outcome := notApplied
	if !oneIn(8) {
		if outcome, err = m.write(ctx, func() error { return q.Ack(ctx, items...) }, queue.ErrLost); outcome == inDoubt {
			r.note("queue writes in doubt")
		}
	}
	return outcome == applied, errors.Join(err, books.acknowledge(outcome, items...), errs.Ignore(q.Nack(items...), queue.ErrLost))
}

// consume runs Consume until it has handled an item. It does not say how its
// acknowledgements end, so they all count as in doubt.
func consume(ctx context.Context, m *member, q *queue.Queue, books *manifest) (handled bool, violation error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	acks := books.acksSoFar()
	err := q.Consume(ctx, func(ctx context.Context, item *queue.Item) error {
		violation = errors.Join(violation, books.deliver(item, acks))
		if m.work(ctx); oneIn(8) {
			return errors.New("a failure on purpose")
		}
		handled, violation = true, errors.Join(violation, books.acknowledge(inDoubt, item))
		cancel()
		return nil
	}, queue.WithBackoff(time.Millisecond, 10*time.Millisecond))
	return handled, errors.Join(violation, unexcused(ctx, err))
}

func drain(ctx context.Context, q *queue.Queue, books *manifest) error {
	for {
		if n, err := q.Len(ctx); n == 0 || err != nil {
			return err
		}
		// The last items may be on their way out.
		taking, cancel := context.WithTimeout(ctx, time.Second)
		acks := books.acksSoFar()
		items, err := q.TakeBatch(taking, 100)
		err = unexcused(taking, err)
		cancel()
		for _, item := range items {
			err = errors.Join(err, books.deliver(item, acks))
		}
		if err = errors.Join(err, q.Ack(ctx, items...), books.acknowledge(applied, items...)); err != nil {
			return err
		}
	}
}
