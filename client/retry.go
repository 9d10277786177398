package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/limits"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
)

// operations has the calls that a Client and a Session share.
type operations struct {
	client  *Client
	session *Session // nil if any session will do
}

// do sends one request that names a user's path.
func (o *operations) do(ctx context.Context, op string, req wire.Request) (reply wire.Reply, err error) {
	path := req.Path
	if req.Path, err = o.client.root.resolve(path); err == nil {
		reply, err = o.roundTrip(ctx, req)
	}
	return reply, opError(op, path, err)
}

func (o *operations) roundTrip(ctx context.Context, req wire.Request) (reply wire.Reply, err error) {
	if err := req.CheckSize(o.client.config.maxRequestSize); err != nil { // with no wait for a connection
		return reply, err
	}
	err = o.retry(ctx, func(l *link) error {
		reply, err = l.conn.Send(req).Wait(ctx)
		return err
	})
	return reply, err
}

// retry runs attempt on a connection, and again whenever it fails in a way that
// has surely changed nothing. It is the only place where a call waits.
func (o *operations) retry(ctx context.Context, attempt func(*link) error) error {
	var schedule *retry.Schedule
	for {
		l := o.client.link.Load() // first, so that a pinned call never sees the next session's
		if err := o.interruption(ctx); err != nil {
			return err
		}
		err := l.err
		if l.conn != nil {
			if err = attempt(l); errors.Is(err, wire.ErrSessionFull) {
				l.conn.RecountEphemerals(ctx)
				err = attempt(l)
			}
			if !transient(err) {
				if ended := o.ended(); ended != nil && errors.Is(err, ErrConnectionLost) {
					return fmt.Errorf("%w: %w", ErrOutcomeUnknown, ended)
				}
				return err
			}
		}

		if schedule == nil {
			schedule = o.client.config.retry.Start(ctx)
		}
		var ready <-chan time.Time
		switch {
		case l.futile && !limits.Lifted(ctx):
			return err
		case !l.untried:
			delay, ok := schedule.Next()
			if !ok {
				return errors.Join(o.interruption(ctx), err)
			}
			ready = time.After(delay)
			o.client.Report(ctx, Event{Kind: Retrying, Duration: delay, Err: err})
		}
		o.pause(ctx, l, ready)
	}
}

// pause waits until ready, or until there is news that matters to a call.
func (o *operations) pause(ctx context.Context, since *link, ready <-chan time.Time) {
	for l := since; o.ended() == nil; {
		select {
		case <-l.replaced:
		case <-ready:
			return
		case <-ctx.Done():
			return
		}
		l = o.client.link.Load()
		if l.conn != nil || l.untried != since.untried || l.futile != since.futile {
			return
		}
	}
}

func transient(err error) bool {
	return (errors.Is(err, ErrConnectionLost) || errors.Is(err, ErrThrottled)) && !errors.Is(err, ErrOutcomeUnknown)
}

// repeatable drops the doubt from the error of a write that is safe to repeat.
func repeatable(err error) error {
	if errors.Is(err, ErrOutcomeUnknown) {
		return fmt.Errorf("%w: a reply was lost", ErrConnectionLost)
	}
	return err
}

// ended says why no further call can succeed.
func (o *operations) ended() error {
	if err := context.Cause(o.client.life); err != nil || o.session == nil {
		return err
	}
	return o.session.Err()
}

// interruption says why a call must stop, with the state of the connection if
// that is what it was waiting for.
func (o *operations) interruption(ctx context.Context) error {
	err := errs.FromContext(ctx)
	if err == nil {
		return o.ended()
	}
	if ended := o.ended(); errors.Is(err, ended) {
		return err
	} else if errors.Is(ended, ErrClosed) {
		return fmt.Errorf("%w: %w", err, ended)
	}
	if l := o.client.link.Load(); l.conn == nil {
		return fmt.Errorf("%w: %w", err, l.err)
	}
	return err
}
