package lock

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
)

// gatePatience is how long an attempt that does not wait for a lease stays at a
// gate that does not move. Passing it takes a few round trips.
const gatePatience = 5 * time.Second

// gate returns the semaphore's inner mutex, of which hooks hear nothing.
func (s *Semaphore) gate(opts ...Option) *recipes.Line {
	return recipes.NewLine(s.client, path.Join(s.path, gateDir), mutexRule(""), opts...)
}

// enterGate queues at the gate, and looks out meanwhile for a reason to leave:
// the caller that is inside may stay for as long as all leases are taken.
func (s *Semaphore) enterGate(ctx context.Context, bid recipes.Bid) (*Hold, error) {
	queuing, leave := context.WithCancel(WithoutHold(ctx))
	reason := make(chan error, 1)
	go func() {
		err := s.lookOut(queuing, bid.Wait)
		if reason <- err; err != nil {
			leave()
		}
	}()
	gate, err := s.gate(recipes.WithData(bid.Data)).Acquire(queuing)
	leave()
	if why := <-reason; why != nil && errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return nil, why
	}
	return gate, err
}

// lookOut returns a reason to leave the queue. A waiter looks only once, so that
// a release wakes no herd.
func (s *Semaphore) lookOut(ctx context.Context, wait bool) error {
	if wait {
		ctx = retry.WithoutLimits(ctx)
		if s.checkRoom(ctx, true) == nil { // only a reason to leave needs to be current
			return nil
		}
	}
	if err := s.client.CatchUp(ctx, s.path); err != nil {
		return err
	}
	if wait {
		return s.checkRoom(ctx, true)
	}
	for {
		names, _, watch, err := recipes.WatchChildren(ctx, s.client, s.leases.Path())
		if err == nil {
			err = s.judgeRoom(names, false)
		}
		if err == nil {
			select {
			case <-watch.Done():
			case <-time.After(gatePatience):
				err = fmt.Errorf("%w: the inner mutex has not moved for %v", ErrHeld, gatePatience)
			case <-ctx.Done():
				err = errs.FromContext(ctx)
			}
		}
		if watch.Stop(); err != nil {
			return err
		}
	}
}

// checkRoom says why a caller that has no lease yet should not add one.
func (s *Semaphore) checkRoom(ctx context.Context, wait bool) error {
	names, _, err := s.client.Children(ctx, s.leases.Path())
	if err != nil {
		return errs.Ignore(err, client.ErrNoNode)
	}
	return s.judgeRoom(names, wait)
}

func (s *Semaphore) judgeRoom(names []string, wait bool) error {
	count, err := countLeases(names, s.limit)
	if count >= s.limit && !wait {
		return ErrHeld
	}
	return err
}
