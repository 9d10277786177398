package lock

import (
	"context"
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
)

// anyLockRule reads the line of a mutex or of a read-write lock.
var anyLockRule = recipes.Rule{
	Takes:     recipes.KindLock,
	Exclusive: []recipes.Kind{recipes.KindWrite, recipes.KindKazooLock},
	Shared:    []recipes.Kind{recipes.KindSharedLock, recipes.KindRead, recipes.KindKazooRead},
}

// Contenders returns who holds and who waits at dir, be it a mutex, a read-write
// lock or a semaphore. Curator's semaphore states no limit, so while someone
// waits there, the newest lease is taken to be that waiter's.
func Contenders(ctx context.Context, c *client.Client, dir string) ([]Contender, error) {
	contenders, err := recipes.NewLine(c, dir, anyLockRule).Contenders(ctx)
	if err != nil || len(contenders) > 0 {
		return contenders, err
	}
	leases, err := leasesOf(c, dir).Contenders(ctx)
	if err != nil || len(leases) == 0 {
		return nil, err
	}
	for _, lease := range leases {
		if limit := statedLimit(lease.Path); limit != 0 {
			return NewSemaphore(c, dir, limit).Contenders(ctx)
		}
	}
	waiters, err := New(c, path.Join(dir, gateDir)).Contenders(ctx)
	if err != nil {
		return nil, err
	}
	return NewSemaphore(c, dir, max(len(leases)-min(len(waiters), 1), 1)).Contenders(ctx)
}

// Contenders returns the holders and then the waiters, in order. One that is
// passing the inner mutex at that moment may show twice, or not at all.
func (s *Semaphore) Contenders(ctx context.Context) ([]Contender, error) {
	fail := func(err error) ([]Contender, error) {
		return nil, &client.Error{Op: "list contenders of", Path: s.path, Err: err}
	}
	if err := s.validate(); err != nil {
		return fail(err)
	}
	leases, err := s.leases.Contenders(ctx)
	if err != nil {
		return fail(err)
	}
	waiters, err := s.gate().Contenders(ctx)
	if err != nil {
		return fail(err)
	}
	names := make([]string, len(leases))
	for i, lease := range leases {
		names[i], leases[i].Holds = path.Base(lease.Path), i < s.limit
	}
	if _, err := countLeases(names, s.limit); err != nil {
		return fail(err)
	}
	if err := s.checkAlone(ctx); err != nil {
		return fail(err)
	}
	for i := range waiters {
		waiters[i].Kind, waiters[i].Holds = recipes.KindLease, false
	}
	if len(waiters) > 0 && len(leases) > s.limit { // the last of which is the first waiter's
		waiters = waiters[1:]
	}
	return append(leases, waiters...), nil
}
