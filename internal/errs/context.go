package errs

import (
	"context"
	"errors"
	"fmt"
)

// How a hold can end. Package client documents them.
var (
	ErrReleased = errors.New("released")
	ErrLost     = errors.New("lost")
)

// FromContext is ctx.Err, with the text of its cause. The cause is not wrapped:
// it may be any other call's error, as in an errgroup, and would be taken for
// the server's answer to this one. Only the end of a hold is passed on.
func FromContext(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if err == nil || errors.Is(err, cause) {
		return err
	}
	e := &contextError{text: fmt.Sprintf("%v: %v", err, cause), matches: []error{err}}
	for _, end := range []error{ErrLost, ErrReleased} {
		if errors.Is(cause, end) {
			e.matches = append(e.matches, end)
		}
	}
	return e
}

type contextError struct {
	text    string
	matches []error
}

func (e *contextError) Error() string   { return e.text }
func (e *contextError) Unwrap() []error { return e.matches }
