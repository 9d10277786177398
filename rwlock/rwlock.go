package rwlock

import (
	"context"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/recipes"
)

// A Hold is a lock that has been granted. Its methods are:
//
//	Release() error             lets it go; call this on every Hold, also on one that was lost
//	Abandon() error             is Release with no wait for the server
//	Context() context.Context   ends when it is released or lost, so do the work under this
//	Err() error                 is nil while it lasts, and is right straight after a pause
//	Token() int64               is its fencing token
//	Guard() client.Op           lets a transaction commit only while it lasts
//	Revoked() <-chan struct{}   is closed when someone asks the holder to let go
//	Run(ctx, fn) error          calls fn under it, and then releases it
//
// All recipes share the type, so you need not import the package that describes it in full:
//
//	go doc github.com/zkdocent/docent/recipes.Hold
//
// See [recipes.Hold].
type Hold = recipes.Hold

type (
	// A Contender is a ticket that holds or waits. See [recipes.Contender].
	Contender = recipes.Contender
	// A LostError says that Do's function ran, but the lock did not last.
	LostError = recipes.LostError
	// An Option configures a lock, or one call of Do.
	Option = recipes.Option
)

// The kinds of [Contender].
const (
	KindRead  = recipes.KindRead
	KindWrite = recipes.KindWrite
)

var (
	// ErrHeld means that someone was ahead of TryAcquire, or of a wait that ran out.
	ErrHeld = recipes.ErrHeld
	// ErrLost means that a hold ended before it was released.
	ErrLost = recipes.ErrLost
	// ErrReleased is the cause with which a released hold ends.
	ErrReleased = recipes.ErrReleased
	// ErrUpgrade refuses a write inside a read, which would wait for itself.
	ErrUpgrade = recipes.ErrUpgrade
	// ErrIncompatible means that another kind of recipe is using the path.
	ErrIncompatible = recipes.ErrIncompatible
	// ErrSequenceExhausted means that the path has run out of ticket numbers.
	ErrSequenceExhausted = recipes.ErrSequenceExhausted
)

// WithLabel adds a text to the host and pid that Contenders shows.
func WithLabel(label string) Option { return recipes.WithLabel(label) }

// WithMaxWait bounds the wait for the lock, and not the work done under it.
// When it runs out, the error matches [context.DeadlineExceeded], and also [ErrHeld]
// if someone was ahead. Zero or less means waiting for no one.
func WithMaxWait(d time.Duration) Option { return recipes.WithMaxWait(d) }

// WithoutHold returns a context that owns no lock, so that a call made with it
// is a new contender. It still ends when ctx does.
func WithoutHold(ctx context.Context) context.Context { return recipes.WithoutHold(ctx) }

// A Lock admits many readers or one writer. It is safe for concurrent use.
type Lock struct{ read, write Side }

// New returns the lock at path. It is cheap and does no I/O; the path and its
// parents are created as needed, and go again when they are not.
func New(c *client.Client, path string, opts ...Option) *Lock {
	side := func(rule znodes.Rule) Side { return Side{recipes.NewLine(c, path, recipes.Rule(rule), opts...)} }
	return &Lock{
		read:  side(znodes.ReadLock.For(client.RecipeReadLock)),
		write: side(znodes.WriteLock.For(client.RecipeWriteLock)),
	}
}

// Path returns the lock's path.
func (l *Lock) Path() string { return l.read.line.Path() }

// Read returns the side that readers share.
func (l *Lock) Read() *Side { return &l.read }

// Write returns the side that a writer has to itself.
func (l *Lock) Write() *Side { return &l.write }

// Contenders returns the holders and then the waiters, of both sides, in order.
func (l *Lock) Contenders(ctx context.Context) ([]Contender, error) { return l.read.Contenders(ctx) }

// A Side is the read lock or the write lock.
type Side struct{ line *recipes.Line }

// Acquire waits for the lock, through any outage once it has a place in line.
// The context bounds the wait, not the hold. An error leaves nothing to release.
func (s *Side) Acquire(ctx context.Context) (*Hold, error) { return s.line.Acquire(ctx) }

// TryAcquire takes the lock if it need not wait, and otherwise fails with
// [ErrHeld]. A reader does not overtake a writer that waits.
func (s *Side) TryAcquire(ctx context.Context) (*Hold, error) { return s.line.TryAcquire(ctx) }

// Do runs fn under the lock, and releases it when fn returns or panics. The
// function's context ends with ctx, or when the lock is lost; in that case the
// error is a [*LostError], which matches [ErrLost] and carries fn's result.
//
// Calls of Do that re-enter the same write hold run one at a time, on either side.
func (s *Side) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	return s.line.Do(ctx, fn, opts...)
}

// HoldFrom returns the hold on this side that ctx descends from, or nil. A write
// hold counts for the read side too.
func (s *Side) HoldFrom(ctx context.Context) *Hold { return s.line.HoldFrom(ctx) }

// Contenders is [Lock.Contenders]: each side waits for the other.
func (s *Side) Contenders(ctx context.Context) ([]Contender, error) { return s.line.Contenders(ctx) }
