package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/queue"
)

const (
	movingPath = "/moving-queue"
	deadPath   = "/dead-letters"

	drainTime = 2 * time.Second
)

// addMovingQueue has consumers fail most items, and movers replay those from the dead letters. A move that
// was applied twice or by half shows in the lane's books as an item that is acknowledged twice, or lost.
func addMovingQueue(r *run, members []*member) {
	l := &queueLane{run: r, books: manifest{moves: true}}
	for i, m := range members {
		q, dead := queue.New(m.Client, movingPath), queue.New(m.Client, deadPath)
		l.addWorker("moving queue put", m, 800*time.Millisecond, func(ctx context.Context) (bool, error) { return l.put(ctx, m, q) })
		l.addWorker("moving queue replay", m, 800*time.Millisecond, func(ctx context.Context) (bool, error) { return replay(ctx, m, dead, q) })
		if i%2 == 0 {
			l.addWorker("moving queue take", m, 200*time.Millisecond, func(ctx context.Context) (bool, error) { return l.take(ctx, m, q) })
		} else {
			l.addWorker("moving queue drain", m, 200*time.Millisecond, func(ctx context.Context) (bool, error) { return l.drainOne(ctx, m, q, dead) })
		}
	}
	l.finishers = append(l.finishers, func(ctx context.Context) error {
		if err := l.drainBoth(ctx); err != nil {
			return fmt.Errorf("drain the moving queue: %w", err)
		}
		return l.books.balance()
	})
}

func replay(ctx context.Context, m *member, dead, q *queue.Queue) (bool, error) {
	outcome, err := m.write(ctx, func() error {
		_, err := dead.MoveAll(ctx, q)
		return errs.Ignore(err, queue.ErrHeld) // Another mover has that item.
	}, queue.ErrLost)
	return outcome == applied, err
}

// drainOne shuts Consume down while its function runs, which must be left to finish.
func (l *queueLane) drainOne(ctx context.Context, m *member, q, dead *queue.Queue) (handled bool, violation error) {
	ctx, shutDown := context.WithCancel(ctx)
	defer shutDown()
	acks := l.books.acksSoFar()
	started := time.Now()
	err := q.Consume(ctx, func(working context.Context, item *queue.Item) error {
		handled = true
		violation = l.deliver(acks, item)
		shutDown()
		m.work(working)
		if working.Err() != nil && item.Err() == nil && time.Since(started) < drainTime {
			violation = errors.Join(violation, fmt.Errorf("the work on %s was cut short while it had time to drain", item.Data))
		}
		if oneIn(4) {
			violation = errors.Join(violation, l.books.acknowledge(inDoubt, item))
			return nil
		}
		l.note("items that failed as their consumer drained")
		violation = errors.Join(violation, l.books.mayRefund(item))
		return errOnPurpose
	}, queue.WithDrain(drainTime), queue.WithDeadLetter(dead, 1), queue.WithBackoff(time.Millisecond, 10*time.Millisecond))
	return handled, errors.Join(violation, unexcused(patiently(ctx), err))
}

// drainBoth goes round until both queues are empty, since a move may still be on its way.
func (l *queueLane) drainBoth(ctx context.Context) error {
	q, dead := queue.New(l.operator, movingPath), queue.New(l.operator, deadPath)
	for {
		if _, err := dead.MoveAll(ctx, q); errs.Ignore(err, queue.ErrHeld) != nil {
			return err
		}
		if err := l.drain(ctx, q); err != nil {
			return err
		}
		letters, deadErr := dead.Len(ctx)
		items, err := q.Len(ctx)
		if err := errors.Join(deadErr, err); err != nil || letters+items == 0 {
			return err
		}
	}
}
