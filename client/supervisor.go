package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
)

const (
	// closeTimeout bounds the attempt to end the session on the server.
	closeTimeout = 3 * time.Second

	// shortestConnection paces a client whose connections die as they open.
	shortestConnection = 20 * time.Millisecond

	// hastyRounds is how often a client may time out on its way to a first
	// session before that counts against a call's retry policy.
	hastyRounds = 2
)

// A supervisor is the one goroutine that opens and closes a client's
// connections and sessions.
type supervisor struct {
	client *Client
	dialer *dialer
}

func newSupervisor(c *Client, servers []string) *supervisor {
	return &supervisor{client: c, dialer: newDialer(c.config, servers)}
}

func (v *supervisor) run() {
	c := v.client
	for c.life.Err() == nil {
		v.runSession(newSession(c))
	}
	c.publish(Closed, &link{err: ErrClosed})
	c.state.Close()
}

// runSession moves s from connection to connection until it ends.
func (v *supervisor) runSession(s *Session) {
	c := v.client
	resume := wire.Session{Timeout: c.config.sessionTimeout}
	conn, err := v.connect(c.life, s, resume)
	if err == nil {
		s.id = conn.Session().ID
	}
	for err == nil {
		v.announce(s, conn)
		connected := time.Now()
		s.keepLease(conn)
		if c.life.Err() != nil {
			break
		}
		conn.Close()
		c.publish(Suspended, &link{err: conn.Err()})
		c.Logger().Warn("ZooKeeper connection lost", "server", v.dialer.last, "session", s, "error", conn.Err())
		time.Sleep(time.Until(connected.Add(shortestConnection)))

		// A server need never tell us of the expiry: it may be out of reach, or
		// rebuilt and hanging up on a zxid that it has not seen.
		resume = conn.Session()
		ctx, cancel := context.WithDeadlineCause(c.life, conn.LastReply().Add(s.Timeout()),
			fmt.Errorf("%w: no contact with a server for %v", ErrSessionExpired, s.Timeout()))
		conn, err = v.connect(ctx, s, resume)
		cancel()
	}

	if c.life.Err() != nil {
		v.closeSession(s, conn, resume)
		return
	}
	s.end(err)
	c.publish(Expired, &link{err: fmt.Errorf("%w: opening a new session", ErrConnectionLost)})
	c.Logger().Warn("ZooKeeper session ended", "session", s, "error", err)
}

func (v *supervisor) announce(s *Session, conn *wire.Conn) {
	c := v.client
	log := c.Logger().Info
	if c.link.Load().untried {
		log = c.Logger().Debug
	}
	c.publish(Connected, &link{session: s, conn: conn})
	log("ZooKeeper connected", "server", v.dialer.last, "session", s, "timeout", s.Timeout())
}

// connect goes round the servers until one takes the session, one says that it
// has expired, or ctx ends.
func (v *supervisor) connect(ctx context.Context, s *Session, resume wire.Session) (*wire.Conn, error) {
	c := v.client
	state := c.State()
	report := func(err error, untried, futile bool) {
		c.publish(state, &link{err: fmt.Errorf("%w: %w", ErrConnectionLost, errs.Untimed(err)), untried: untried, futile: futile})
	}
	schedule := c.config.retry.Start(retry.WithoutLimits(ctx))
	for round, warned := 0, false; ; round++ {
		conn, futile, err := v.dialer.round(ctx, s, resume, round, func(err error) {
			previous := c.link.Load()
			report(err, previous.untried, previous.futile)
		})
		switch {
		case err == nil, errors.Is(err, ErrSessionExpired):
			return conn, err
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
		// The first rounds are hasty, so a server that was slow has not yet failed.
		untried := c.link.Load().untried && round < hastyRounds && errors.Is(err, context.DeadlineExceeded)
		// After a first session, a wrong answer comes from a passing fault.
		report(err, untried, futile && state == Connecting)
		if untried {
			continue
		}
		if !warned {
			warned = true
			c.Logger().Warn("no ZooKeeper server is in reach", "error", err)
		}

		delay, _ := schedule.Next()
		if resume.ID != 0 { // no policy is worth the session
			delay = min(delay, s.Timeout()/40)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// closeSession ends the holds first: once the session is gone, others can have
// what they held.
func (v *supervisor) closeSession(s *Session, conn *wire.Conn, resume wire.Session) {
	s.end(ErrClosed)
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	// A handshake that Close cut short can land late and take the session away
	// from the closing connection, so one try is not enough.
	for {
		if conn == nil && resume.ID != 0 {
			conn, _, _ = v.dialer.round(ctx, s, resume, 1, func(error) {})
		}
		if conn == nil {
			return
		}
		err := conn.CloseSession(ctx)
		conn.Close()
		if err == nil || ctx.Err() != nil {
			return
		}
		conn, resume = nil, conn.Session()
	}
}
