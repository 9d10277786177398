package errs

import (
	"context"
	"errors"
	"fmt"
)

// How a hold or a client can end. Package client documents them.
var (
	ErrClosed   = errors.New("client is closed")
	ErrReleased = errors.New("the hold was released")
	ErrLost     = errors.New("the hold was lost")

	ErrLeaseLapsed = errors.New("no quorum has confirmed the session in time")
	ErrNodeDeleted = errors.New("the node was deleted")
)

// Shutdown returns the cause with which to end the context of background work. A
// wait that it interrupts fails with reason itself, since no caller has cancelled.
func Shutdown(reason error) error { return shutdown{reason} }

type shutdown struct{ error }

// FromContext is ctx.Err, with the text of its cause. The cause is not wrapped:
// it may be any other call's error, as in an errgroup, and would be taken for
// the server's answer to this one. Only the end of a hold is passed on, and with
// it that the hold's client was closed.
func FromContext(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if err == nil || errors.Is(err, cause) {
		return err
	}
	if s := (shutdown{}); errors.As(cause, &s) {
		return s.error
	}
	e := &contextError{text: fmt.Sprintf("%v: %v", err, cause), matches: []error{err}}
	for _, end := range []error{ErrLost, ErrReleased} {
		if errors.Is(cause, end) {
			e.matches = append(e.matches, end)
		}
	}
	if errors.Is(cause, ErrLost) && errors.Is(cause, ErrClosed) {
		e.matches = append(e.matches, ErrClosed)
	}
	return e
}

// Untimed returns err as the failure of something that the caller did not time,
// such as a handshake. It matches all that err does, except a context's errors.
func Untimed(err error) error { return untimed{err} }

type untimed struct{ error }

func (e untimed) As(target any) bool { return errors.As(e.error, target) }

func (e untimed) Is(target error) bool {
	return target != context.DeadlineExceeded && target != context.Canceled && errors.Is(e.error, target)
}

type contextError struct {
	text    string
	matches []error
}

func (e *contextError) Error() string   { return e.text }
func (e *contextError) Unwrap() []error { return e.matches }

// OnTimeout makes err match reason too, if err says that the caller's time ran out.
func OnTimeout(err, reason error) error {
	if errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, reason) {
		return fmt.Errorf("%w: %w", reason, err)
	}
	return err
}
