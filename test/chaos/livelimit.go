package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/recipes"
)

// A limitBook records the calls of a semaphore whose limit changes.
type limitBook struct {
	mu      sync.Mutex
	ceiling int64 // the highest value that the counter may have now
	calls   map[*limitCall]bool
}

type limitCall struct {
	ceiling int64         // the highest value that the counter may have had during the call
	hold    *recipes.Hold // nil until it is granted
}

func liveLimitWorkload(ctx context.Context, r *run) error {
	const name, pool, limit, highest = "live limit", "/live", "/live/limit", 3
	r.keep(limit)
	next := int64(2)
	if err := counter.New(r.operator, limit, counter.WithInt32()).Set(ctx, next); err != nil {
		return err
	}
	book := &limitBook{ceiling: next, calls: make(map[*limitCall]bool)}

	// A value is written until it is known to stand, so no write in doubt can land after the next.
	stands := true
	r.addDirector(name, func(ctx context.Context) (bool, error) {
		if stands && (next == 0 || oneIn(8)) {
			next = (next + 1 + rand.Int64N(highest)) % (highest + 1)
		}
		m := anyOf(r.sheltered())
		ctx, cancel := r.call(ctx, m)
		defer cancel()
		book.mayBe(next)
		outcome, err := m.write(ctx, func() error { return counter.New(m.Client, limit, counter.WithInt32()).Set(ctx, next) })
		stands = outcome == applied
		if stands {
			book.is(next)
		}
		return stands, err
	})

	for _, m := range r.sheltered() {
		s := lock.NewLiveSemaphore(m.Client, pool, limit)
		r.addWorker(name, m, lockPause, func(ctx context.Context) (bool, error) {
			call, end := book.begin()
			defer end()
			return holding(ctx, s, func(hold *recipes.Hold) error {
				defer r.occupy(m, hold, true, nil)
				return book.grant(call, hold)
			})
		})
	}
	return nil
}

func (b *limitBook) mayBe(limit int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ceiling = max(b.ceiling, limit)
	for call := range b.calls {
		call.ceiling = max(call.ceiling, limit)
	}
}

func (b *limitBook) is(limit int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ceiling = limit
}

func (b *limitBook) begin() (_ *limitCall, end func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	call := &limitCall{ceiling: b.ceiling}
	b.calls[call] = true
	return call, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.calls, call)
	}
}

// grant counts the older holds that still last. They surely stood when this one was granted.
func (b *limitBook) grant(call *limitCall, hold *recipes.Hold) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	call.hold = hold
	var older int64
	for other := range b.calls {
		if other.hold != nil && other.hold.Token() < hold.Token() && other.hold.Err() == nil {
			older++
		}
	}
	if older >= call.ceiling {
		return fmt.Errorf("token %d was granted beside %d older holds, under a limit of at most %d", hold.Token(), older, call.ceiling)
	}
	return nil
}
