// Package recipes has the blocks that Docent's recipes share. They are public
// so that you can write a recipe of your own; to use a ready one, you need not
// import this package.
//
// A [Hold] is a grant that ends before anyone else can have it. A [Line] hands
// out holds in ticket order, and [Lines] on several paths at once.
// [Until] waits for any other condition. A [Mirror] is a local copy of nodes,
// and a [Presence] keeps one node in being.
package recipes

import (
	"errors"

	"github.com/zkdocent/docent/client"
)

var (
	// ErrHeld means that an attempt which does not wait found someone ahead.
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
)
