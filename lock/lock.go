package lock

import (
	"context"
	"errors"
	"time"

	"github.com/zkdocent/docent/recipes"
)

type (
	// A Hold is a lock that has been granted. See [recipes.Hold].
	Hold = recipes.Hold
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
	ErrOutOfOrder = recipes.ErrOutOfOrder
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
