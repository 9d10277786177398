package lock

import (
	"context"
	"fmt"
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// A Semaphore grants up to n holds at a time, in order of arrival. It never
// re-enters: each call takes a permit of its own. It is safe for concurrent use.
type Semaphore struct {
	pool
	invalid error // what is wrong with the arguments of NewSemaphore
	contest *recipes.Contest
}

// NewSemaphore returns the semaphore at path, with n permits. It is cheap and
// does no I/O. If n is below one, every call fails with [client.ErrBadArguments];
// while the path is in use with another n, with [ErrLimitMismatch].
func NewSemaphore(c *client.Client, path string, n int, opts ...Option) *Semaphore {
	s := &Semaphore{pool: pool{c, path, n}, invalid: client.ValidatePath(path)}
	if n < 1 {
		s.invalid = fmt.Errorf("%w: a semaphore needs at least one permit, not %d", client.ErrBadArguments, n)
	}
	s.contest = recipes.NewContest(c, client.RecipeSemaphore, path, s.attempt, opts...)
	return s
}

// Path returns the semaphore's path.
func (s *Semaphore) Path() string { return s.path }

// Acquire waits for a permit, through any outage once it has a place in line.
// The context bounds the wait, not the hold. An error leaves nothing to release.
func (s *Semaphore) Acquire(ctx context.Context) (*Hold, error) {
	if s.invalid != nil {
		return nil, s.fail("acquire", s.invalid)
	}
	return s.contest.Acquire(ctx)
}

// TryAcquire takes a permit if one is left after those who came first, and
// otherwise fails with [ErrHeld]. It lets them pass the inner mutex, unless that
// stands still for five seconds, as it does when its holder has crashed.
func (s *Semaphore) TryAcquire(ctx context.Context) (*Hold, error) {
	if s.invalid != nil {
		return nil, s.fail("acquire", s.invalid)
	}
	return s.contest.TryAcquire(ctx)
}

// Do runs fn under a permit, as [Mutex.Do] does under a mutex.
func (s *Semaphore) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	if s.invalid != nil {
		return s.fail("acquire", s.invalid)
	}
	return s.contest.Do(ctx, fn, opts...)
}

// HoldFrom returns the innermost hold on this semaphore that ctx descends from,
// or nil.
func (s *Semaphore) HoldFrom(ctx context.Context) *Hold { return s.contest.HoldFrom(ctx) }

// Contenders returns the holders and then the waiters, in order. One that is
// passing the inner mutex at that moment may show twice, or not at all.
func (s *Semaphore) Contenders(ctx context.Context) ([]Contender, error) {
	contenders, err := s.contenders(ctx)
	if err != nil {
		return nil, s.fail("list contenders of", err)
	}
	return contenders, nil
}

func (s *Semaphore) contenders(ctx context.Context) ([]Contender, error) {
	if s.invalid != nil {
		return nil, s.invalid
	}
	permits, err := permitsOf(s.client, s.path).Contenders(ctx)
	if err != nil {
		return nil, err
	}
	waiters, err := s.gate().Contenders(ctx)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(permits))
	for i, permit := range permits {
		names[i], permits[i].Holds = path.Base(permit.Path), i < s.limit
	}
	if _, _, err := countPermits(names, s.limit); err != nil {
		return nil, err
	}
	if err := s.checkAlone(ctx); err != nil {
		return nil, err
	}
	for i := range waiters {
		waiters[i].Kind, waiters[i].Holds = recipes.KindLease, false
	}
	if len(waiters) > 0 && len(permits) > s.limit { // the last of which is the first waiter's
		waiters = waiters[1:]
	}
	return append(permits, waiters...), nil
}

func (s *Semaphore) fail(op string, err error) error {
	return &client.Error{Op: op, Path: s.path, Err: err}
}
