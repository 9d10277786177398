package hold

import (
	"context"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
)

// Goroutines that share a hold's context are one owner, so each of them re-enters the
// hold. Their calls of Do are siblings, and must still run one at a time. So each
// exclusive share has a lock that the calls of Do directly inside it take.

func newSiblingLock() *semaphore.Weighted { return semaphore.NewWeighted(1) }

// lockOutSiblings waits until no other Do that re-enters the same exclusive holds as h
// is running. It keeps no lock while it waits for another, since the sibling that has
// that one may go on to ask for the rest.
func lockOutSiblings(ctx context.Context, h *Hold, wait bool) (unlock func(), err error) {
	var locked []*semaphore.Weighted
	unlock = func() {
		for _, lock := range locked {
			lock.Release(1)
		}
		locked = nil
	}
	// takeFree takes locks until it has them all, or returns a share whose lock is busy.
	takeFree := func() (busy *Share) {
		for i, s := range h.shares {
			if s.siblings == nil || slices.Contains(locked, s.siblings) {
				continue
			}
			if !s.siblings.TryAcquire(1) {
				return &h.shares[i]
			}
			locked = append(locked, s.siblings)
		}
		return nil
	}
	for {
		busy := takeFree()
		if busy == nil {
			break
		}
		unlock()
		if err := awaitSibling(ctx, h, busy.siblings, wait); err != nil {
			return nil, &client.Error{Op: "wait for another call of Do at", Path: busy.path, Err: err}
		}
		locked = append(locked, busy.siblings)
	}
	// The calls that are made inside this one are siblings of each other, and get new locks.
	for i, s := range h.shares {
		if s.siblings != nil {
			h.shares[i].siblings = newSiblingLock()
		}
	}
	return unlock, nil
}

func awaitSibling(ctx context.Context, h *Hold, lock *semaphore.Weighted, wait bool) error {
	switch {
	case !wait:
		return ErrHeld
	case lock.Acquire(h.bind(ctx), 1) == nil:
		return nil
	case ctx.Err() == nil:
		return h.Err()
	}
	return errs.OnTimeout(errs.FromContext(ctx), ErrHeld)
}
