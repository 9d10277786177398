package recipes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
)

// A LostError says that a function ran, but that its hold did not last until it
// returned. It matches [ErrLost], and also the function's own error.
type LostError struct {
	Cause  error // why the hold ended
	Result error // what the function returned, which may be nil
}

func (e *LostError) Error() string {
	return fmt.Sprintf("the function ran and returned %v, but its hold did not last: %v", e.Result, e.Cause)
}

func (e *LostError) Unwrap() []error {
	if e.Result == nil {
		return []error{e.Cause}
	}
	return []error{e.Cause, e.Result}
}

// Run calls fn and then releases the hold, also on a panic. The function's
// context carries the hold, and ends with it or with ctx. If the hold is lost
// meanwhile, the error is a [*LostError]. If it has ended before, fn is not
// called and the error is the hold's.
func (h *Hold) Run(ctx context.Context, fn func(context.Context) error) (err error) {
	if err := h.Err(); err != nil {
		_ = h.Release() // repeats err
		return err
	}
	defer func() {
		released := h.Release()
		if cause := h.Err(); errors.Is(cause, ErrLost) { // fn may have released it itself
			released = cause
		}
		switch {
		case errors.Is(released, ErrLost):
			err = &LostError{Cause: released, Result: err}
		case released != nil:
			err = errors.Join(err, released)
		}
	}()
	return fn(h.bind(ctx))
}

// Do gets a hold from acquire, which must return a new one, and runs fn under
// it. Calls that re-enter the same exclusive hold take turns. Of the options it
// heeds [WithMaxWait].
func Do(ctx context.Context, acquire func(context.Context) (*Hold, error), fn func(context.Context) error, opts ...Option) error {
	options := Options{}.With(opts...)
	waiting, cancel := options.BoundWait(ctx)
	defer cancel()
	h, err := acquire(waiting)
	if err != nil {
		return err
	}
	turns, err := h.takeTurns(waiting, options.Waits())
	if err != nil {
		_ = h.Release() // nothing ran under it
		return err
	}
	defer giveBack(turns)
	for i := range h.shares {
		if s := &h.shares[i]; s.turn != nil {
			s.turn = newTurn() // for the calls that fn makes
		}
	}
	return h.Run(ctx, fn)
}

// takeTurns keeps no turn while it waits for another, since the sibling that has
// that one may go on to ask for the rest.
func (h *Hold) takeTurns(ctx context.Context, wait bool) (taken []chan struct{}, err error) {
	for i := 0; i < len(h.shares); i++ {
		s := h.shares[i]
		if s.turn == nil || slices.Contains(taken, s.turn) {
			continue
		}
		select {
		case s.turn <- struct{}{}: // always free, unless this is a re-entry
		default:
			giveBack(taken)
			if err := h.awaitTurn(ctx, s.turn, wait); err != nil {
				return nil, &client.Error{Op: "wait for a turn at", Path: s.path, Err: err}
			}
			taken, i = nil, -1
		}
		taken = append(taken, s.turn)
	}
	return taken, nil
}

func (h *Hold) awaitTurn(ctx context.Context, turn chan<- struct{}, wait bool) error {
	if !wait {
		return ErrHeld
	}
	select {
	case turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return errs.FromContext(ctx)
	case <-h.ctx.Done():
		return h.Err()
	}
}

func giveBack(turns []chan struct{}) {
	for _, turn := range turns {
		<-turn
	}
}
