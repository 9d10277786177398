package lock

import (
	"context"
	"path"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/line"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

// Contenders returns who holds and who waits at dir, be it a mutex, a read-write
// lock or a semaphore. Curator's semaphore states no limit, so while someone
// waits there, its newest permit is taken to be that waiter's.
func Contenders(ctx context.Context, c *client.Client, dir string) ([]Contender, error) {
	found, err := line.New(c, dir, znodes.AnyLock).Contenders(ctx)
	if err != nil || len(found) > 0 {
		return znodes.ContendersAs[Contender](found), err
	}
	p := pool{client: c, path: dir}
	permits, err := p.permits(ctx)
	if err != nil || len(permits) == 0 {
		return nil, err
	}
	contenders, err := p.contenders(ctx, permits)
	if err != nil {
		return nil, p.fail("list contenders of", err)
	}
	return contenders, nil
}

func (p pool) permits(ctx context.Context) ([]znodes.Contender, error) {
	return line.New(p.client, p.permitsDir(), znodes.Permits).Contenders(ctx)
}

// contenders adds the callers at the gate to the permits. It never reads a counter, so it
// works while that is broken, and for a pool whose limit is not known.
func (p pool) contenders(ctx context.Context, permits []znodes.Contender) ([]Contender, error) {
	atGate, err := line.New(p.client, p.gateDir(), znodes.Mutex).Contenders(ctx)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(permits))
	for i, permit := range permits {
		names[i] = path.Base(permit.Path)
	}
	if _, _, err := p.limit.countPermits(names); err != nil {
		return nil, err
	}
	if err := p.checkAlone(ctx); err != nil {
		return nil, err
	}
	all := znodes.ContendersAs[Contender](znodes.SemaphoreContenders(permits, atGate, p.limit.fixed))

	// If the newest permit states no limit, it is taken to hold because its owner has left the gate.
	// But that owner may have given up. It then deletes its permit first, so one more read tells.
	newest := len(permits) - 1
	if newest < 0 || !all[newest].Holds || znodes.StatedLimit(names[newest]) != 0 {
		return all, nil
	}
	exists, _, err := p.client.Exists(ctx, all[newest].Path)
	if err != nil {
		return nil, err
	}
	if !exists {
		all = slices.Delete(all, newest, newest+1)
	}
	return all, nil
}
