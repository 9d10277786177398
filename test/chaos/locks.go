package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/zktest"
)

const lockPause = 100 * time.Millisecond

// A locker is any of the locks.
type locker interface {
	Acquire(context.Context) (*recipes.Hold, error)
	TryAcquire(context.Context) (*recipes.Hold, error)
	Do(context.Context, func(context.Context) error, ...recipes.Option) error
	HoldFrom(context.Context) *recipes.Hold
}

// A ballot lets an election pass for a locker.
type ballot struct{ *election.Election }

func (b ballot) Acquire(ctx context.Context) (*recipes.Hold, error)    { return b.Campaign(ctx) }
func (b ballot) TryAcquire(ctx context.Context) (*recipes.Hold, error) { return b.Campaign(ctx) }

func (b ballot) Do(ctx context.Context, lead func(context.Context) error, _ ...recipes.Option) error {
	return b.Run(ctx, lead)
}

// holding takes the lock in any of the ways that it offers, and runs body under it.
func holding(ctx context.Context, l locker, body func(*recipes.Hold) error) (held bool, err error) {
	var violation error
	under := func(ctx context.Context) error {
		held, violation = true, errors.Join(violation, body(l.HoldFrom(ctx)))
		return nil
	}
	if oneIn(3) {
		if _, elects := l.(ballot); elects {
			ctx = patiently(ctx)
		}
		err = l.Do(ctx, under)
		return held, errors.Join(violation, unexcused(ctx, err, recipes.ErrLost))
	}
	acquire, excuses := l.Acquire, []error(nil)
	if oneIn(6) {
		acquire, excuses = l.TryAcquire, []error{recipes.ErrHeld}
	}
	hold, err := acquire(ctx)
	if err != nil {
		return false, unexcused(ctx, err, excuses...)
	}
	return true, errors.Join(body(hold), errs.Ignore(hold.Release(), recipes.ErrLost))
}

// occupy works under a hold, which it enters in the ledger of each of its paths.
func (r *run) occupy(m *member, hold *recipes.Hold, shared bool, tokens map[*ledger]int64) {
	for l, token := range tokens {
		defer l.enter(&stay{holder: m.id, shared: shared, token: token, alive: func() bool { return hold.Err() == nil }})()
	}
	m.hold(hold.Context())
	if hold.Err() != nil {
		r.note("holds lost to the network or a server")
	}
}

// reenter sometimes takes and releases a hold inside another, which must leave that standing.
func reenter(l locker, outer *recipes.Hold) error {
	if !oneIn(4) {
		return nil
	}
	inner, err := l.Acquire(outer.Context())
	if err == nil {
		err = inner.Release()
	}
	if errors.Is(outer.Err(), client.ErrReleased) {
		return errors.New("releasing an inner hold has released the outer one")
	}
	return errs.Ignore(err, outer.Err())
}

func (r *run) addExclusive(name string, members []*member, newLocker func(*member) locker) {
	book := r.newLedger(name, 0)
	for _, m := range members {
		l := newLocker(m)
		r.addWorker(name, m, lockPause, func(ctx context.Context) (bool, error) {
			return holding(ctx, l, func(hold *recipes.Hold) error {
				defer r.occupy(m, hold, false, map[*ledger]int64{book: hold.Token()})
				return reenter(l, hold)
			})
		})
	}
}

func mutexWorkload(_ context.Context, r *run) error {
	r.addExclusive("mutex", r.sheltered(), func(m *member) locker { return lock.New(m.Client, "/mutex") })
	return nil
}

// A busy client notices a server that is cut off, because its writes hang, and moves.
// A hermit does nothing but hold, and cannot move, so only its lease can tell it.
func quietMutexWorkload(_ context.Context, r *run) error {
	r.addExclusive("quiet mutex", r.hermits, func(m *member) locker { return lock.New(m.Client, "/quiet") })
	return nil
}

func electionWorkload(_ context.Context, r *run) error {
	r.addExclusive("election", r.sheltered(), func(m *member) locker { return ballot{election.New(m.Client, "/election", m.String())} })
	return nil
}

func rwlockWorkload(_ context.Context, r *run) error {
	book := r.newLedger("rwlock", shelteredMembers)
	for _, m := range r.sheltered() {
		l := rwlock.New(m.Client, "/rwlock")
		r.addWorker("rwlock", m, lockPause, func(ctx context.Context) (bool, error) {
			side, reads := l.Read(), !oneIn(3)
			if !reads {
				side = l.Write()
			}
			return holding(ctx, side, func(hold *recipes.Hold) error {
				defer r.occupy(m, hold, reads, map[*ledger]int64{book: hold.Token()})
				return reenter(l.Read(), hold)
			})
		})
	}
	return nil
}

func semaphoreWorkload(_ context.Context, r *run) error {
	const leases = 2
	book := r.newLedger("semaphore", leases)
	for _, m := range r.sheltered() {
		s := lock.NewSemaphore(m.Client, "/semaphore", leases)
		r.addWorker("semaphore", m, lockPause, func(ctx context.Context) (bool, error) {
			return holding(ctx, s, func(hold *recipes.Hold) error {
				r.occupy(m, hold, true, map[*ledger]int64{book: hold.Token()})
				return nil
			})
		})
	}
	return nil
}

// The paths are often empty, so the server reaps them between holds.
func multiWorkload(_ context.Context, r *run) error {
	paths := []string{"/multi/a", "/multi/b", "/multi/c", "/multi/d"}
	books := make(map[string]*ledger)
	for _, path := range paths {
		books[path] = r.newLedger(path[1:], 0)
	}
	for _, m := range r.sheltered() {
		r.addWorker("multi-lock", m, 3*lockPause, func(ctx context.Context) (bool, error) {
			return holding(ctx, lock.NewMulti(m.Client, someOf(paths, 1+rand.N(3))), func(hold *recipes.Hold) error {
				tokens := make(map[*ledger]int64)
				for path, token := range hold.Tokens() {
					tokens[books[path]] = token
				}
				r.occupy(m, hold, false, tokens)
				return nil
			})
		})
	}
	return nil
}

// manyKeysWorkload has each member lock many keys at once, so that its requests travel in groups. Some
// keys are new, and the others collide within a member and between members.
func manyKeysWorkload(_ context.Context, r *run) error {
	const sharedKeys, atOnce = 6, 8
	var books [sharedKeys]*ledger
	for i := range books {
		books[i] = r.newLedger(fmt.Sprint("key ", i), 0)
	}
	lockOne := func(ctx context.Context, m *member) (bool, error) {
		if oneIn(2) {
			return holding(ctx, lock.NewKeyed(m.Client, "/keys", fmt.Sprint("new-", rand.Uint64())), func(*recipes.Hold) error { return nil })
		}
		key := rand.N(sharedKeys)
		return holding(ctx, lock.NewKeyed(m.Client, "/keys", fmt.Sprint(key)), func(hold *recipes.Hold) error {
			r.occupy(m, hold, false, map[*ledger]int64{books[key]: hold.Token()})
			return nil
		})
	}
	for _, m := range r.sheltered() {
		r.addWorker("many keys", m, 5*lockPause, func(ctx context.Context) (bool, error) {
			if !r.healed.Load() && oneIn(8) {
				stop := r.loseAGroup(ctx, m)
				defer stop()
			}
			var held [atOnce]bool
			var violations [atOnce]error
			var handlers sync.WaitGroup
			for i := range atOnce {
				handlers.Go(func() { held[i], violations[i] = lockOne(ctx, m) })
			}
			handlers.Wait()
			return slices.Contains(held[:], true), errors.Join(violations[:]...)
		})
	}
	return nil
}

// loseAGroup drops the reply to the member's next write that carries several calls, until it is stopped.
func (r *run) loseAGroup(ctx context.Context, m *member) (stop func()) {
	const mostOfOneCall = 3 // That is a ticket with two parents, or the removal of a key's node.
	armed, disarm := context.WithCancel(ctx)
	m.proxy.DropReply(func(request zktest.Request) bool {
		lost := armed.Err() == nil && request.Nodes > mostOfOneCall
		if lost {
			m.drops.Add(1)
			r.note("lost replies to grouped writes")
		}
		return lost
	})
	return disarm
}
