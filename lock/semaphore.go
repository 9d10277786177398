package lock

import (
	"cmp"
	"context"
	"fmt"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// A Semaphore grants up to a limit of holds at a time, in order of arrival. It never
// re-enters: each call takes a permit of its own. It is safe for concurrent use.
//
// It follows Curator's protocol. Callers queue at an inner mutex. The one that has it adds its
// permit, waits until there are no more permits than the limit, and releases the mutex. So only
// that caller watches the permits and a live limit, and a TryAcquire that is still queuing reads
// them ten times a second. A free permit takes two round trips, or three with TryAcquire.
//
// The caller does not wait for the inner mutex's release. If the ACL forbids that release, only the
// log says so, and other callers wait until this session ends.
//
// Tokens rise from grant to grant, but holders overlap, so a resource cannot refuse a token merely
// for being lower. Guards work as usual. If a semaphore and another recipe arrive on a path at the
// same moment, both may get [ErrIncompatible].
type Semaphore struct {
	pool
	invalid error // what is wrong with the constructor's arguments
	contest *recipes.Contest
}

// NewSemaphore returns the semaphore at path, with n permits. It is cheap and
// does no I/O. If n is below one, every call fails with [client.ErrBadArguments];
// while the path is in use with another n, with [ErrLimitMismatch]. For a limit that
// can change, see [NewLiveSemaphore].
func NewSemaphore(c *client.Client, path string, n int, opts ...Option) *Semaphore {
	var invalid error
	if n < 1 {
		invalid = fmt.Errorf("%w: a semaphore needs at least one permit, not %d", client.ErrBadArguments, n)
	}
	return newSemaphore(pool{c, path, limit{fixed: n}}, invalid, opts)
}

// NewLiveSemaphore returns the semaphore at path, whose limit is the counter at limitPath.
// That is a counter made with counter.WithInt32, or Curator's SharedCount. It is cheap and
// does no I/O.
//
// The counter may change at any time. Raising it admits waiters at once. Lowering it takes
// no permit away, and admits no one until there is room, so zero pauses the semaphore.
//
// The semaphore never writes the counter, so set it first. While it is missing, negative or
// malformed, the next caller in line fails with [ErrBadLimit].
//
// It can share path with [NewSemaphore], whatever the n. Each caller heeds its own limit.
//
// While the two limits differ, as many may hold as the larger allows, and a waiter with the smaller
// one holds up those behind it. A version of Docent without NewLiveSemaphore may list a holder as
// waiting. To go back to a fixed limit, deploy NewSemaphore and delete the counter last. You may
// choose a new n if no process still uses the old one.
//
// A live limit adds no round trip. The counter is read right behind the permit's creation, and
// again after an outage, so a grant never rests on a limit older than its permit.
//
// Give every process the same limitPath, because nothing checks that they agree. It must not be
// path itself, nor at or under its children "locks" and "leases", or calls fail with
// [client.ErrBadArguments].
//
// Once a write to the counter has returned, every new call goes by the new limit. A call that is
// being granted or refused at that moment may still go by the old one. If the counter's ACL does
// not let a caller read it, the call fails with [client.ErrNoAuth], and a waiter can take 20 s to
// notice a change that was hidden from it.
//
// Holders keep their permits while the counter is invalid. If it has eight bytes, or text such as
// zkCli.sh writes, delete it with its children, and set it again. Four bytes that are all printable
// count as text, which rules out some limits above 151 million, but not math.MaxInt32.
func NewLiveSemaphore(c *client.Client, path, limitPath string, opts ...Option) *Semaphore {
	p := pool{c, path, limit{counter: limitPath}}
	return newSemaphore(p, p.checkCounterPath(), opts)
}

func newSemaphore(p pool, invalid error, opts []Option) *Semaphore {
	return &Semaphore{
		pool:    p,
		invalid: cmp.Or(client.ValidatePath(p.path), invalid),
		contest: recipes.NewContest(p.client, client.RecipeSemaphore, p.path, p.attempt, opts...),
	}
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

// Contenders returns the holders and then the waiters, in order. More may hold than a
// lowered limit allows. One that is passing the inner mutex at that moment may show twice,
// as still waiting, or not at all.
//
// [Revoke] passes over a new holder for as long as it shows as waiting.
func (s *Semaphore) Contenders(ctx context.Context) ([]Contender, error) {
	if s.invalid != nil {
		return nil, s.fail("list contenders of", s.invalid)
	}
	permits, err := s.permits(ctx)
	if err != nil {
		return nil, s.fail("list contenders of", err)
	}
	contenders, err := s.contenders(ctx, permits)
	if err != nil {
		return nil, s.fail("list contenders of", err)
	}
	return contenders, nil
}
