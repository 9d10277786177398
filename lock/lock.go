package lock

import (
	"context"
	"errors"
	"time"

	"github.com/zkdocent/docent/internal/blocks/line"
	"github.com/zkdocent/docent/recipes"
)

// A Hold is a lock that has been granted. Its methods are:
//
//	Release() error             lets it go; call this on every Hold, also on one that was lost
//	Abandon() error             is Release with no wait for the server
//	Context() context.Context   ends when it is released or lost, so do the work under this
//	Err() error                 is nil while it lasts, and is right straight after a pause
//	Token() int64               is its fencing token
//	Tokens() map[string]int64   has the token of each path of a multi-lock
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

var (
	// ErrHeld means that someone was ahead of TryAcquire, or of a wait that ran out.
	ErrHeld = recipes.ErrHeld
	// ErrLost means that a hold ended before it was released.
	ErrLost = recipes.ErrLost
	// ErrReleased is the cause with which a released hold ends.
	ErrReleased = recipes.ErrReleased
	// ErrIncompatible means that another kind of recipe is using the path.
	ErrIncompatible = recipes.ErrIncompatible
	// ErrOutOfOrder means that a [Multi] would have had to wait for a path while
	// its caller holds a later one. The error also matches ErrHeld.
	ErrOutOfOrder = line.ErrOutOfOrder
	// ErrLimitMismatch means that a [Semaphore] is in use with another fixed limit.
	// To change the limit while it is in use, see [NewLiveSemaphore].
	ErrLimitMismatch = errors.New("the semaphore is in use with another limit")
	// ErrBadLimit means that the counter of [NewLiveSemaphore] is missing or negative,
	// or is not a counter of four bytes.
	ErrBadLimit = errors.New("the semaphore has no valid limit")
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
