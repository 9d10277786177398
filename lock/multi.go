package lock

import (
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/line"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

// A Multi takes the mutexes at several paths, all or none. It takes them in
// sorted order, so Multis cannot deadlock however their lists are written. It
// is safe for concurrent use.
//
// Its hold ends if any of the mutexes is lost. [recipes.Hold.Tokens] has a token for
// each path, and [recipes.Hold.Guard] covers them all.
//
// Acquire and Do first ask for all the paths at once, so free paths cost one round trip together.
// If one is taken, they give up the paths that sort after it before they wait. For that round trip
// they stand in those lines too. They can then turn away someone's TryAcquire, and a crash at that
// moment blocks those paths until the session ends. TryAcquire asks for one path after another.
//
// A [Mutex] re-enters a Multi that has its path. When you nest locks that are not in the list, or
// make concurrent calls of Do under one Multi, it is up to you to keep one order. A lock on "/a"
// does not cover "/a/b".
type Multi struct{ lines *line.Multi }

// NewMulti is cheap and does no I/O. If the list is empty, repeats a path or has
// one under another, every call fails with [client.ErrBadArguments].
func NewMulti(c *client.Client, paths []string, opts ...Option) *Multi {
	return &Multi{line.NewMulti(c, paths, znodes.Mutex.For(client.RecipeMultiLock), opts...)}
}

// Acquire waits for all the mutexes, and starts again if it loses one meanwhile.
// The context bounds the wait, not the hold. An error leaves nothing to release.
//
// It re-enters the mutexes that ctx owns. To wait for a path that sorts before
// one of those could deadlock, so if that is taken it fails with [ErrOutOfOrder].
func (m *Multi) Acquire(ctx context.Context) (*Hold, error) {
	h, err := m.lines.Contest().Acquire(ctx)
	return (*Hold)(h), err
}

// TryAcquire takes the mutexes if no one holds or waits for any of them, and
// otherwise fails with [ErrHeld].
func (m *Multi) TryAcquire(ctx context.Context) (*Hold, error) {
	h, err := m.lines.Contest().TryAcquire(ctx)
	return (*Hold)(h), err
}

// Do runs fn under all the mutexes, as [Mutex.Do] does under one.
func (m *Multi) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	return m.lines.Contest().Do(ctx, fn, opts...)
}

// HoldFrom returns the hold on all the paths that ctx descends from, or nil.
func (m *Multi) HoldFrom(ctx context.Context) *Hold { return (*Hold)(m.lines.HoldFrom(ctx)) }

// Contenders returns the holder and the waiters of each path, in sorted order.
func (m *Multi) Contenders(ctx context.Context) ([]Contender, error) {
	found, err := m.lines.Contenders(ctx)
	return znodes.ContendersAs[Contender](found), err
}
