// Package again has the loops that repeat work of several calls, so that a recipe needs none of its
// own. A single call repeats itself, in [session.Caller.Do]. Each loop names the [wire.Setback] that it
// tries again after.
//
//   - [Redo] and [Resend] repeat a write whose reply was lost.
//   - [Repeat] repeats after errors that the caller chooses.
//   - [Until] checks a condition each time that a watch fires.
//   - A [Tracker] does so for ever, and reports what it finds.
package again

import (
	"cmp"
	"context"
	"fmt"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// Redo calls write again for as long as its reply is lost, and reports whether it did. Its error never
// matches ErrOutcomeUnknown, so it suits a write whose effect does not concern the caller's caller.
func Redo(ctx context.Context, write func() error) (resent bool, err error) {
	var hangUps wire.HangUps
	for {
		err := write()
		if !wire.InDoubt.Covers(err) {
			return resent, err
		}
		resent = true
		err = cmp.Or(hangUps.Survive(ctx, nil, err), errs.FromContext(ctx))
		if err != nil {
			return resent, err
		}
	}
}

// Resend is Redo, but its error matches ErrOutcomeUnknown if it gives up with a write in doubt.
func Resend(ctx context.Context, write func() error) (resent bool, err error) {
	resent, err = Redo(ctx, write)
	interrupted := errs.IsAny(err, context.Canceled, context.DeadlineExceeded, client.ErrClosed, client.ErrSessionExpired)
	if resent && (interrupted || wire.Outage.Covers(err)) {
		err = fmt.Errorf("%w: %w", client.ErrOutcomeUnknown, err)
	}
	return resent, err
}

// Repeat calls attempt until it succeeds, or fails with an error that is not passing. In between it
// waits the delays of the client's retry policy, whose limits do not apply. It also ends with ctx,
// and when the client is closed.
func Repeat(ctx context.Context, c *client.Client, passing func(error) bool, attempt func() error) error {
	for retries := 0; ; retries++ {
		err := attempt()
		if err == nil || !passing(err) {
			return err
		}
		if err := Pause(ctx, c, retries, err); err != nil {
			return err
		}
	}
}

// Pause waits the client's delay after that many retries. If ctx ends or the client is closed first,
// it returns an error that also wraps the last failure.
func Pause(ctx context.Context, c *client.Client, retries int, failure error) error {
	if err := session.CallerOf(c).Pause(ctx, retries); err != nil {
		return fmt.Errorf("%w, after: %w", err, failure)
	}
	return nil
}
