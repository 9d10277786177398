package recipes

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
	for i := 0; i < len(h.shares); i++ {
		s := h.shares[i]
		if s.siblings == nil || slices.Contains(locked, s.siblings) {
			continue
		}
		if !s.siblings.TryAcquire(1) { // always free, unless this is a re-entry
			unlock()
			if err := awaitSibling(ctx, h, s.siblings, wait); err != nil {
				return nil, &client.Error{Op: "wait for another call of Do at", Path: s.path, Err: err}
			}
			i = -1
		}
		locked = append(locked, s.siblings)
	}
	for i := range h.shares {
		if s := &h.shares[i]; s.siblings != nil {
			s.siblings = newSiblingLock() // for the calls that are made inside this one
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
