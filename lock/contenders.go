package lock

import (
	"cmp"
	"context"
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// anyLockRule reads the line of a mutex or of a read-write lock.
var anyLockRule = recipes.Rule{
	Takes:       recipes.KindLock,
	Exclusive:   []recipes.Kind{recipes.KindWrite, recipes.KindKazooLock},
	Shared:      []recipes.Kind{recipes.KindSharedLock, recipes.KindRead, recipes.KindKazooRead},
	Replaceable: []recipes.Kind{recipes.KindWrite},
}

// Contenders returns who holds and who waits at dir, be it a mutex, a read-write
// lock or a semaphore. Curator's semaphore states no limit, so while someone
// waits there, its newest permit is taken to be that waiter's.
func Contenders(ctx context.Context, c *client.Client, dir string) ([]Contender, error) {
	contenders, err := recipes.NewLine(c, dir, anyLockRule).Contenders(ctx)
	if err != nil || len(contenders) > 0 {
		return contenders, err
	}
	permits, err := permitsOf(c, dir).Contenders(ctx)
	if err != nil || len(permits) == 0 {
		return nil, err
	}
	p := pool{client: c, path: dir}
	if contenders, err = p.contenders(ctx, permits); err != nil {
		return nil, p.fail("list contenders of", err)
	}
	return contenders, nil
}

// ContendersAmong returns who holds and who waits at a mutex or a read-write lock, given
// its children. It does no I/O, so it suits a program that reads many locks in one go.
func ContendersAmong(children []client.Entry) []Contender { return anyLockRule.Contenders(children) }

// SemaphoreContendersAmong is [ContendersAmong] for a semaphore, given the children of its
// "locks" and of its "leases". List the leases first and read them last, or a waiter that
// comes or gives up meanwhile can show as a holder.
func SemaphoreContendersAmong(locks, leases []client.Entry) []Contender {
	permits := permitRule.Contenders(leases)
	waiters := markPermits(permits, unnamedMutexRule.Contenders(locks), 0)
	return append(permits, waiters...)
}

// contenders adds the callers at the gate to the permits. It never reads a counter, so it
// works while that is broken, and for a pool whose limit is not known.
func (p pool) contenders(ctx context.Context, permits []Contender) ([]Contender, error) {
	waiters, err := p.gate().Contenders(ctx)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(permits))
	for i, permit := range permits {
		names[i] = path.Base(permit.Path)
	}
	if _, _, err := countPermits(names, p.limit); err != nil {
		return nil, err
	}
	if err := p.checkAlone(ctx); err != nil {
		return nil, err
	}
	waiters = markPermits(permits, waiters, p.limit.fixed)
	if newest := len(permits) - 1; newest >= 0 && permits[newest].Holds && statedLimit(names[newest]) == 0 {
		// Its owner has left the gate, either with a grant or because it gave up. One that
		// gives up deletes its permit first.
		exists, _, err := p.client.Exists(ctx, permits[newest].Path)
		if err != nil {
			return nil, err
		}
		if !exists {
			permits = permits[:newest]
		}
	}
	return append(permits, waiters...), nil
}

// markPermits sets which permits hold, and returns the callers at the gate that have no
// permit yet. A limit of 0 is not known.
func markPermits(permits, waiters []Contender, fixed int) []Contender {
	for i := range waiters {
		waiters[i].Kind, waiters[i].Holds = recipes.KindLease, false
	}
	for _, permit := range permits {
		fixed = cmp.Or(fixed, statedLimit(path.Base(permit.Path)))
	}
	newest := len(permits) - 1
	for i, permit := range permits {
		name := path.Base(permit.Path)
		switch gate := statedGate(name); {
		case statedLimit(name) != 0:
			permits[i].Holds = i < fixed
		case gate != 0:
			permits[i].Holds = len(waiters) == 0 || waiters[0].Token != gate
		default: // Curator's, of which only the newest can be waiting
			permits[i].Holds = i < fixed || i < newest || len(waiters) == 0
		}
	}
	if newest >= 0 && !permits[newest].Holds && len(waiters) > 0 { // it is the first waiter's
		return waiters[1:]
	}
	return waiters
}
