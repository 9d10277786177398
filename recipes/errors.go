package recipes

import (
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/internal/blocks/znodes"
)

var (
	// ErrHeld means that someone was ahead of an attempt which does not wait, or of
	// a wait when its time ran out.
	ErrHeld = hold.ErrHeld
	// ErrLost means that a hold ended before it was released.
	ErrLost = client.ErrLost
	// ErrReleased is the cause with which a released hold ends.
	ErrReleased = client.ErrReleased
	// ErrUpgrade refuses an exclusive hold inside a shared one on the same
	// path, which would wait for itself.
	ErrUpgrade = hold.ErrUpgrade
	// ErrIncompatible means that the path is in use by another kind of recipe,
	// which would not exclude this one.
	ErrIncompatible = znodes.ErrIncompatible
	// ErrSequenceExhausted means that the path has run out of ticket numbers.
	// They restart when it is deleted, as an emptied container is.
	ErrSequenceExhausted = znodes.ErrSequenceExhausted
	// ErrTaken means that someone else's node stands on the path of a [Presence].
	ErrTaken = errors.New("the path has another owner")
	// ErrStopped means that a [Mirror] or a [Presence] was closed.
	ErrStopped = again.ErrStopped
)
