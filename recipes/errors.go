package recipes

import (
	"errors"
	"fmt"

	"github.com/zkdocent/docent/client"
)

var (
	// ErrHeld means that someone was ahead of an attempt which does not wait, or of
	// a wait when its time ran out.
	ErrHeld = errors.New("held by another")
	// ErrLost means that a hold ended before it was released.
	ErrLost = client.ErrLost
	// ErrReleased is the cause with which a released hold ends.
	ErrReleased = client.ErrReleased
	// ErrUpgrade refuses an exclusive hold inside a shared one on the same
	// path, which would wait for itself.
	ErrUpgrade = errors.New("a shared hold cannot be upgraded")
	// ErrOutOfOrder refuses to wait for a path while holding one that [Lines]
	// takes after it, which could deadlock.
	ErrOutOfOrder = errors.New("waiting out of order could deadlock")
	// ErrIncompatible means that the path is in use by another kind of recipe,
	// which would not exclude this one.
	ErrIncompatible = errors.New("the path is in use by an incompatible recipe")
	// ErrSequenceExhausted means that the path has run out of ticket numbers.
	// They restart when it is deleted, as an emptied container is.
	ErrSequenceExhausted = errors.New("the path has run out of sequence numbers")
	// ErrTaken means that someone else's node stands on the path of a [Presence].
	ErrTaken = errors.New("the path has another owner")
	// ErrStopped means that a [Mirror] or a [Presence] was closed.
	ErrStopped = errors.New("the background work was stopped by a call of Close")
)

func incompatible(child string) error { return fmt.Errorf("%w: found %q", ErrIncompatible, child) }
