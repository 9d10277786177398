package owned

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// CommitOnce applies the steps in one transaction and one round trip. If the reply is lost, it finds
// out by a [wire.Stamp] whether they were applied, and sends them again only if they were not.
//
// The error matches ErrOutcomeUnknown if ctx or the session ends before it knows, or if the servers
// allow the client no stamp.
func CommitOnce(ctx context.Context, caller session.Caller, steps []wire.Request) error {
	o := once{steps: steps, stamp: wire.NewStamp()}
	err := caller.Do(ctx, func(l *session.Link) error { return o.attempt(ctx, l) })
	if o.stamped != nil {
		o.removeStamp()
	}
	if err != nil && o.stamped != nil {
		return fmt.Errorf("%w: %w", wire.ErrOutcomeUnknown, err)
	}
	return err
}

type once struct {
	steps   []wire.Request
	stamp   wire.Stamp
	stamped *session.Session // has the stamp, or may have; nil if the steps have surely not been applied
}

func (o *once) attempt(ctx context.Context, l *session.Link) error {
	if o.stamped != nil {
		if o.stamped != l.Session { // The stamp would have gone with its session.
			return wire.ErrSessionExpired
		}
		_, err := l.Conn.Send(o.stamp.Find()).Wait(ctx)
		if !errors.Is(err, wire.ErrNoNode) {
			return err
		}
		o.stamped = nil
	}
	stamped, err := l.Conn.Commit(ctx, o.steps, o.stamp)
	if !stamped {
		return err
	}
	if err == nil || wire.InDoubt.Covers(err) {
		o.stamped = l.Session
	}
	return wire.Repeatable(err)
}

// removeStamp does not wait. If the session ends first, the stamp goes with it.
func (o *once) removeStamp() {
	s := o.stamped
	remove := func(l *session.Link) error { return l.Conn.RemoveStamp(s.Context(), o.stamp) }
	s.Go(func() { _ = s.Caller().Patient().Resending().Do(s.Context(), remove) })
}
