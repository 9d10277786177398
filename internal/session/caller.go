package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/share"
	"github.com/zkdocent/docent/internal/wire"
)

// A Caller makes calls on whatever connection the client has. It is a small value
// that says on which session they may run, and how long they wait for a connection.
type Caller struct {
	supervisor *Supervisor
	session    *Session // nil if any session will do
	patient    bool     // the limits of the retry policy do not apply
	resends    bool     // its writes are safe to repeat
}

// On returns a Caller whose calls run on s alone, and fail once that has ended.
func (c Caller) On(s *Session) Caller {
	c.session = s
	return c
}

// Patient returns a Caller whose calls wait through any outage.
func (c Caller) Patient() Caller {
	c.patient = true
	return c
}

// Resending returns a Caller for writes that are safe to repeat. It sends one again if its reply is
// lost, so its errors do not say whether the write was applied.
func (c Caller) Resending() Caller {
	c.resends = true
	return c
}

// SameClient reports whether c and other make their calls through one client.
func (c Caller) SameClient(other Caller) bool { return c.supervisor == other.supervisor }

// Shared returns the part of the client's table that belongs to the Callers which equal c. So calls
// share work only if they run on the same sessions and wait in the same way.
func (c Caller) Shared() share.Scope { return c.supervisor.shared.Scope(c) }

// IsPatient reports whether c came from Patient.
func (c Caller) IsPatient() bool { return c.patient }

// Session returns the session that c is pinned to, or nil.
func (c Caller) Session() *Session { return c.session }

// Config returns the client's options.
func (c Caller) Config() *Config { return c.supervisor.config }

// Send sends one request with Do, and returns its reply.
func (c Caller) Send(ctx context.Context, req wire.Request) (reply wire.Reply, err error) {
	if err := c.Config().CheckSize(req); err != nil { // A request that is too large fails with no wait for a connection.
		return reply, err
	}
	err = c.Do(ctx, func(l *Link) error {
		reply, err = l.Conn.Send(req).Wait(ctx)
		return err
	})
	return reply, err
}

// Do waits for a connection and runs attempt on it. It does so again whenever the
// error is [wire.Unserved], as long as ctx and the retry policy allow. This is the
// only place where a call waits for a connection. Unless c is patient, it also gives up
// on a request that ends one connection after another.
func (c Caller) Do(ctx context.Context, attempt func(*Link) error) error {
	var firstFailure time.Time
	var hangUps wire.HangUps
	retries := 0
	for {
		// The link is loaded first. If the pinned session still lasts after that, the
		// link cannot be the next session's.
		l := c.supervisor.link.Load()
		if err := c.Interruption(ctx); err != nil {
			return err
		}
		err := l.err
		if l.Conn != nil {
			err = c.try(ctx, l, attempt)
			if !wire.Unserved.Covers(err) {
				return err
			}
			if err := hangUps.Survive(ctx, c.lifetime().Done(), err); err != nil {
				return err
			}
		}
		if l.misconfigured && !c.patient {
			return err
		}
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		var ready <-chan time.Time
		if !l.starting {
			delay, ok := c.nextDelay(retries, time.Since(firstFailure))
			if !ok {
				return errors.Join(c.Interruption(ctx), err)
			}
			retries++
			ready = time.After(delay)
			c.Config().OnRetry(ctx, delay, err)
		}
		c.awaitLink(ctx, l, ready)
	}
}

func (c Caller) try(ctx context.Context, l *Link, attempt func(*Link) error) error {
	err := attempt(l)
	if errors.Is(err, wire.ErrSessionFull) {
		l.Conn.RecountEphemerals(ctx)
		err = attempt(l)
	}
	if c.resends {
		err = wire.Repeatable(err)
	}
	if errors.Is(err, wire.ErrOutcomeUnknown) && errors.Is(err, wire.ErrConnectionLost) {
		if ended := c.ended(); ended != nil { // The end of the session says more than the lost connection.
			return fmt.Errorf("%w: %w", wire.ErrOutcomeUnknown, ended)
		}
	}
	if c.patient {
		return wire.Patiently(err)
	}
	return err
}

func (c Caller) nextDelay(retries int, elapsed time.Duration) (time.Duration, bool) {
	if c.patient {
		return c.Config().Retry.Delay(retries), true
	}
	return c.Config().Retry.Next(retries, elapsed)
}

// Pause waits the retry policy's delay after that many retries, whatever the policy's limits. It
// returns an error if ctx ends first, or if no further call can succeed.
func (c Caller) Pause(ctx context.Context, retries int) error {
	select {
	case <-time.After(c.Config().Retry.Delay(retries)):
	case <-ctx.Done():
	case <-c.lifetime().Done():
	}
	return cmp.Or(errs.FromContext(ctx), c.ended())
}

// awaitLink waits until ready, or until a link that differs from since in a way that
// matters to a call.
func (c Caller) awaitLink(ctx context.Context, since *Link, ready <-chan time.Time) {
	l := since
	for c.ended() == nil {
		select {
		case <-l.replaced:
		case <-ready:
			return
		case <-ctx.Done():
			return
		}
		l = c.supervisor.link.Load()
		if l.Conn != nil || l.starting != since.starting || l.misconfigured != since.misconfigured {
			return
		}
	}
}

// lifetime ends when no further call can succeed.
func (c Caller) lifetime() context.Context {
	if c.session != nil {
		return c.session.life
	}
	return c.supervisor.life
}

// ended says why no further call can succeed, or is nil.
func (c Caller) ended() error {
	if err := context.Cause(c.supervisor.life); err != nil || c.session == nil {
		return err
	}
	return c.session.Err()
}

// Interruption says why a call must stop, or is nil. If ctx has ended while there is
// no connection, the error also says why there is none.
func (c Caller) Interruption(ctx context.Context) error {
	err, ended := errs.FromContext(ctx), c.ended()
	switch l := c.supervisor.link.Load(); {
	case err == nil:
		return ended
	case errors.Is(err, ended):
		return err
	case errors.Is(ended, errs.ErrClosed):
		return fmt.Errorf("%w: %w", err, ended)
	case l.Conn == nil:
		return fmt.Errorf("%w: %w", err, l.err)
	}
	return err
}
