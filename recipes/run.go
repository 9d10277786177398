package recipes

import (
	"context"
	"errors"
	"fmt"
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
