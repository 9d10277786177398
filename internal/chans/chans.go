// Package chans has the few channel idioms that Docent uses throughout.
package chans

import (
	"context"

	"github.com/zkdocent/docent/internal/errs"
)

// A Bell wakes one goroutine. Rings that it has not yet heard count as one.
type Bell chan struct{}

// NewBell returns a Bell that has not rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring does not block.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Slots is a semaphore, made with its size. With a size of one it is a mutex
// that a caller can stop waiting for.
type Slots chan struct{}

// Take waits for a slot.
func (s Slots) Take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return errs.FromContext(ctx)
	}
}

// TryTake takes a slot if one is free.
func (s Slots) TryTake() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

// Give returns n slots.
func (s Slots) Give(n int) {
	for range n {
		<-s
	}
}

// Closed reports whether ch, on which nothing is sent, has been closed.
func Closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
