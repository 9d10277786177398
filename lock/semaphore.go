package lock

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/foreign"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
)

// A Semaphore grants up to n holds at a time, in order of arrival. It never
// re-enters: each call takes a lease of its own. It is safe for concurrent use.
//
// It follows Curator's InterProcessSemaphoreV2. Callers queue at an inner mutex,
// the gate. The one that has it adds its lease, waits until there are at most n,
// and leaves the gate to the next.
type Semaphore struct {
	client  *client.Client
	path    string
	limit   int
	leases  *recipes.Line // only ever listed
	contest *recipes.Contest
}

// NewSemaphore returns the semaphore at path, with n leases. It is cheap and
// does no I/O. If n is below one, every call fails with [client.ErrBadArguments];
// while the path is in use with another n, with [ErrLimitMismatch].
func NewSemaphore(c *client.Client, path string, n int, opts ...Option) *Semaphore {
	s := &Semaphore{client: c, path: path, limit: n, leases: leasesOf(c, path)}
	s.contest = recipes.NewContest(c, client.RecipeSemaphore, path, s.attempt, opts...)
	return s
}

func leasesOf(c *client.Client, semaphore string) *recipes.Line {
	return recipes.NewLine(c, path.Join(semaphore, leasesDir), leaseRule)
}

// Path returns the semaphore's path.
func (s *Semaphore) Path() string { return s.path }

// Acquire waits for a lease, through any outage once it has a place in line.
// The context bounds the wait, not the hold. An error leaves nothing to release.
func (s *Semaphore) Acquire(ctx context.Context) (*Hold, error) { return s.contest.Acquire(ctx) }

// TryAcquire takes a lease if one is left after those who came first, and
// otherwise fails with [ErrHeld]. It lets them pass the inner mutex, unless that
// stands still for five seconds, as it does when its holder has crashed.
func (s *Semaphore) TryAcquire(ctx context.Context) (*Hold, error) { return s.contest.TryAcquire(ctx) }

// Do runs fn under a lease, as [Mutex.Do] does under a mutex.
func (s *Semaphore) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	return s.contest.Do(ctx, fn, opts...)
}

// HoldFrom returns the innermost hold on this semaphore that ctx descends from,
// or nil.
func (s *Semaphore) HoldFrom(ctx context.Context) *Hold { return s.contest.HoldFrom(ctx) }

func (s *Semaphore) validate() error {
	if s.limit < 1 {
		return fmt.Errorf("%w: a semaphore needs at least one lease, not %d", client.ErrBadArguments, s.limit)
	}
	return client.ValidatePath(s.path)
}

func (s *Semaphore) attempt(ctx context.Context, bid recipes.Bid) (lease *client.Node, _ error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	gate, err := s.enterGate(ctx, bid)
	if err != nil {
		return nil, err
	}
	if bid.Wait {
		ctx = retry.WithoutLimits(ctx)
	}
	// Losing the gate must end the wait: two waiting leases would count each other.
	err = gate.Run(ctx, func(ctx context.Context) (err error) {
		lease, err = s.takeLease(ctx, bid)
		return err
	})
	if lost := new(LostError); errors.As(err, &lost) {
		err = errors.Join(lost.Cause, ctx.Err())
	}
	if err != nil && lease != nil {
		lease.Abandon()
		return nil, err
	}
	return lease, err
}

// takeLease runs inside the gate.
func (s *Semaphore) takeLease(ctx context.Context, bid recipes.Bid) (*client.Node, error) {
	if !bid.Wait { // a lease that it had to withdraw would turn other attempts away
		if err := s.checkRoom(ctx, false); err != nil {
			return nil, err
		}
	}
	session, err := s.client.Session(ctx)
	if err != nil {
		return nil, err
	}
	lease, names, err := session.CreateTicket(ctx, s.leases.Path(), leaseMarker(s.limit), bid.Data)
	if err != nil {
		return nil, err
	}
	if err = s.awaitRoom(ctx, lease, names, bid.Wait); err == nil {
		err = s.checkAlone(ctx)
	}
	if err != nil {
		lease.Abandon()
		return nil, err
	}
	return lease, nil
}

// awaitRoom returns nil once a listing shows lease among at most n. It starts
// from names, if that is a listing.
func (s *Semaphore) awaitRoom(ctx context.Context, lease *client.Node, names []string, wait bool) error {
	admits := func(names []string) (bool, error) {
		if !slices.Contains(names, path.Base(lease.Path())) {
			return false, client.ErrNodeDeleted
		}
		if err := foreign.Refuse(ctx, s.client, s.leases.Path(), names, isTicket); err != nil {
			return false, err
		}
		count, err := countLeases(names, s.limit)
		if count > s.limit && !wait {
			err = ErrHeld
		}
		return count <= s.limit, err
	}
	if names != nil {
		if admitted, err := admits(names); admitted || err != nil {
			return err
		}
	}
	err := recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
		names, _, watch, err := lease.Session().ChildrenW(ctx, s.leases.Path())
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

// checkAlone looks for another recipe's tickets. That recipe looks for leases
// once it has a ticket, so whichever comes second sees the other.
func (s *Semaphore) checkAlone(ctx context.Context) error {
	names, _, err := s.client.Children(ctx, s.path)
	if err != nil {
		return errs.Ignore(err, client.ErrNoNode)
	}
	if i := slices.IndexFunc(names, isTicket); i >= 0 {
		return fmt.Errorf("%w: found %q", ErrIncompatible, names[i])
	}
	return foreign.Refuse(ctx, s.client, s.path, names, isTicket)
}

func isTicket(name string) bool {
	_, ok := recipes.ParseTicket(name)
	return ok
}
