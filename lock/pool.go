package lock

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// gateTimeout is how long an attempt that does not wait for a permit stays at a
// gate that does not move. Passing it takes a few round trips.
const gateTimeout = 5 * time.Second

// A pool is the znodes of one semaphore, and the protocol of Curator's
// InterProcessSemaphoreV2 on them. Callers queue at an inner mutex, the gate. The one
// that has it adds its permit, waits until there are at most limit, and leaves the gate
// to the next.
type pool struct {
	client *client.Client
	path   string
	limit  int
}

func (p pool) permitsDir() string { return path.Join(p.path, recipes.RivalSemaphore.Dir) }

// gate returns the inner mutex, of which hooks hear nothing.
func (p pool) gate(opts ...Option) *recipes.Line {
	return recipes.NewLine(p.client, path.Join(p.path, gateDir), unnamedMutexRule, opts...)
}

// attempt is the [recipes.Protocol].
func (p pool) attempt(ctx context.Context, bid recipes.Bid) (permit *client.Node, _ error) {
	p.client = bid.Session.Client()
	gate, err := p.enterGate(ctx, bid)
	if err != nil {
		return nil, err
	}
	if bid.Wait { // it has a place in line now
		p.client = p.client.Patient()
	}
	// Losing the gate must end the wait: two waiting permits would count each other.
	err = gate.Run(ctx, func(ctx context.Context) (err error) {
		permit, err = p.takePermit(ctx, bid)
		return err
	})
	if lost := new(LostError); errors.As(err, &lost) {
		err = errors.Join(lost.Cause, ctx.Err())
	}
	if err != nil && permit != nil {
		permit.Abandon()
		return nil, err
	}
	return permit, err
}

// enterGate queues at the gate, and looks out meanwhile for a reason to leave:
// the caller that is inside may stay for as long as all permits are taken.
func (p pool) enterGate(ctx context.Context, bid recipes.Bid) (*Hold, error) {
	queuing, leave := context.WithCancel(WithoutHold(ctx))
	reason := make(chan error, 1)
	go func() {
		lookOut := p.checkLimit
		if !bid.Wait {
			lookOut = p.awaitFull
		}
		err := lookOut(queuing)
		if reason <- err; err != nil {
			leave()
		}
	}()
	gate, err := p.gate(recipes.WithData(bid.Data)).Acquire(queuing)
	leave()
	if why := <-reason; why != nil && errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return nil, why
	}
	return gate, err
}

// checkLimit fails if the permits are not of this semaphore. It looks only once, so that
// a release wakes no herd of waiters.
func (p pool) checkLimit(ctx context.Context) error {
	p.client = p.client.Patient()
	if _, err := p.count(ctx); err == nil { // only a reason to leave needs to be current
		return nil
	}
	if err := p.client.CatchUp(ctx, p.path); err != nil {
		return err
	}
	_, err := p.count(ctx)
	return err
}

// awaitFull fails with ErrHeld as soon as no permit is left, or the gate stands still.
func (p pool) awaitFull(ctx context.Context) error {
	if err := p.client.CatchUp(ctx, p.path); err != nil {
		return err
	}
	for {
		names, _, watch, err := recipes.WatchChildren(ctx, p.client, p.permitsDir())
		if err != nil {
			return err
		}
		count, _, err := countPermits(names, p.limit)
		if count >= p.limit {
			err = ErrHeld
		}
		if err == nil {
			select {
			case <-watch.Done():
			case <-time.After(gateTimeout):
				err = fmt.Errorf("%w: the inner mutex has not moved for %v", ErrHeld, gateTimeout)
			case <-ctx.Done():
				err = errs.FromContext(ctx)
			}
		}
		if watch.Stop(); err != nil {
			return err
		}
	}
}

func (p pool) count(ctx context.Context) (int, error) {
	names, _, err := p.client.Children(ctx, p.permitsDir())
	if err != nil {
		return 0, errs.Ignore(err, client.ErrNoNode)
	}
	count, _, err := countPermits(names, p.limit)
	return count, err
}

// takePermit runs inside the gate.
func (p pool) takePermit(ctx context.Context, bid recipes.Bid) (*client.Node, error) {
	if !bid.Wait { // a permit that it had to withdraw would turn other attempts away
		if count, err := p.count(ctx); err != nil {
			return nil, err
		} else if count >= p.limit {
			return nil, ErrHeld
		}
	}
	session, err := p.client.Session(ctx) // the gate may have moved on from the bid's
	if err != nil {
		return nil, err
	}
	permit, names, err := session.CreateTicket(ctx, p.permitsDir(), permitMarker(p.limit), bid.Data)
	if err != nil {
		return nil, err
	}
	if err = p.awaitRoom(ctx, session, permit, names, bid.Wait); err == nil {
		err = p.checkAlone(ctx)
	}
	if err != nil {
		permit.Abandon()
		return nil, err
	}
	return permit, nil
}

// awaitRoom returns nil once a listing shows permit among at most limit. It starts
// from names, if that is a listing.
func (p pool) awaitRoom(ctx context.Context, session *client.Session, permit *client.Node, names []string, wait bool) error {
	admits := func(names []string) (bool, error) {
		if !slices.Contains(names, path.Base(permit.Path())) {
			return false, client.ErrNodeDeleted
		}
		count, others, err := countPermits(names, p.limit)
		switch {
		case err != nil:
			return false, err
		case count > p.limit && !wait:
			return false, ErrHeld
		}
		return count <= p.limit, recipes.RefuseForeign(ctx, p.client, p.permitsDir(), others)
	}
	if names != nil {
		if admitted, err := admits(names); admitted || err != nil {
			return err
		}
	}
	err := recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
		names, _, watch, err := session.ChildrenW(ctx, p.permitsDir())
		if errs.Ignore(err, client.ErrNoNode) != nil {
			return nil, err
		}
		if admitted, err := admits(names); admitted || err != nil {
			watch.Stop()
			return nil, err
		}
		return []*client.Watch{watch}, nil
	})
	return errs.OnTimeout(err, ErrHeld)
}

// checkAlone looks for another recipe's tickets. That recipe looks for permits
// once it has a ticket, so whichever comes second sees the other.
func (p pool) checkAlone(ctx context.Context) error {
	names, _, err := p.client.Children(ctx, p.path)
	if err != nil {
		return errs.Ignore(err, client.ErrNoNode)
	}
	for _, name := range names {
		if _, ok := recipes.ParseTicket(name); ok {
			return fmt.Errorf("%w: found %q", ErrIncompatible, name)
		}
	}
	return recipes.RefuseForeign(ctx, p.client, p.path, names)
}
