package lock

import (
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/recipes"
)

var mutexRule = znodes.Mutex.For(client.RecipeMutex)

// A Mutex is a fair, reentrant lock. It is safe for concurrent use.
type Mutex struct{ line *recipes.Line }

// New returns the mutex at path. It is cheap and does no I/O; the path and its
// parents are created as needed, and go again when they are not.
func New(c *client.Client, path string, opts ...Option) *Mutex {
	return &Mutex{recipes.NewLine(c, path, recipes.Rule(mutexRule), opts...)}
}

// Path returns the mutex's path.
func (m *Mutex) Path() string { return m.line.Path() }

// Acquire waits for the lock, through any outage once it has a place in line.
// The context bounds the wait, not the hold. An error leaves nothing to release.
func (m *Mutex) Acquire(ctx context.Context) (*Hold, error) { return m.line.Acquire(ctx) }

// TryAcquire takes the lock if no one holds it or waits for it, and otherwise
// fails with [ErrHeld].
func (m *Mutex) TryAcquire(ctx context.Context) (*Hold, error) { return m.line.TryAcquire(ctx) }

// Do runs fn under the lock, and releases it when fn returns or panics. The
// function's context ends with ctx, or when the lock is lost; in that case the
// error is a [*LostError], which matches [ErrLost] and carries fn's result.
//
// Calls of Do that re-enter the same hold from several goroutines run one at a time.
func (m *Mutex) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	return m.line.Do(ctx, fn, opts...)
}

// HoldFrom returns the hold on this mutex that ctx descends from, or nil.
func (m *Mutex) HoldFrom(ctx context.Context) *Hold { return m.line.HoldFrom(ctx) }

// Contenders returns the holder and then the waiters, in order.
func (m *Mutex) Contenders(ctx context.Context) ([]Contender, error) { return m.line.Contenders(ctx) }
