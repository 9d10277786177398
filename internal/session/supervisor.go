package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
)

const (
	// closeTimeout bounds the attempt to end the session on the server.
	closeTimeout = 3 * time.Second

	// shortestConnection paces a client whose connections die as they open.
	shortestConnection = 20 * time.Millisecond

	// startingRounds is how often a client may time out on its way to a first
	// session before that counts against a call's retry policy.
	startingRounds = 2
)

// A Supervisor is the one goroutine that opens and closes a client's connections
// and sessions.
type Supervisor struct {
	config  *Config
	life    context.Context // ends with ErrClosed
	close   context.CancelCauseFunc
	workers sync.WaitGroup       // the goroutine, and the background work of its sessions
	link    atomic.Pointer[Link] // never nil; only the goroutine stores it

	// These belong to the goroutine.
	state  State
	dialer *dialer
}

// NewSupervisor does no I/O. Calls wait until it has been started.
func NewSupervisor(config *Config) *Supervisor {
	v := &Supervisor{config: config, dialer: newDialer(config)}
	v.life, v.close = context.WithCancelCause(context.Background())
	v.link.Store(&Link{
		err:      fmt.Errorf("%w: no answer yet from %v", wire.ErrConnectionLost, config.Servers),
		starting: true,
		replaced: make(chan struct{}),
	})
	return v
}

// Start starts the goroutine.
func (v *Supervisor) Start() {
	v.workers.Go(func() {
		for v.life.Err() == nil {
			v.runSession(newSession(v))
		}
		v.publish(Closed, &Link{err: errs.ErrClosed})
	})
}

// Close ends the session, and waits for the goroutine and all background work.
func (v *Supervisor) Close() {
	v.close(errs.ErrClosed)
	v.workers.Wait()
}

// Done is closed when Close is called.
func (v *Supervisor) Done() <-chan struct{} { return v.life.Done() }

// Caller returns a Caller for any session, under the limits of the retry policy.
func (v *Supervisor) Caller() Caller { return Caller{supervisor: v} }

// publish tells of the state first, so that a call which has had a connection finds
// the client connected.
func (v *Supervisor) publish(state State, next *Link) {
	if previous := v.state; previous != state {
		v.state = state
		v.config.OnState(previous, state)
	}
	next.replaced = make(chan struct{})
	close(v.link.Swap(next).replaced)
}

// runSession opens s, and moves it from connection to connection until it ends.
func (v *Supervisor) runSession(s *Session) {
	resume := wire.Session{Timeout: v.config.Timeout}
	conn, err := v.connect(v.life, s, resume)
	if err == nil {
		s.id = conn.Session().ID
	}
	for err == nil {
		if v.serve(s, conn); v.life.Err() != nil {
			break
		}
		// A server need never tell us of the expiry: it may be out of reach, or
		// rebuilt and hanging up on a zxid that it has not seen.
		resume = conn.Session()
		timeout := s.lease.Timeout()
		ctx, cancel := context.WithDeadlineCause(v.life, conn.LastReply().Add(timeout),
			fmt.Errorf("%w: no contact with a server for %v", wire.ErrSessionExpired, timeout))
		conn, err = v.connect(ctx, s, resume)
		cancel()
	}

	if v.life.Err() != nil {
		v.closeSession(s, conn, resume)
		return
	}
	s.end(err)
	v.publish(Expired, &Link{err: fmt.Errorf("%w: opening a new session", wire.ErrConnectionLost)})
	v.config.Logger.Warn("ZooKeeper session ended", "session", s, "error", err)
}

// serve publishes conn, and returns when that has ended or the client is closed.
func (v *Supervisor) serve(s *Session, conn *wire.Conn) {
	log := v.config.Logger.Info
	if v.link.Load().starting {
		log = v.config.Logger.Debug
	}
	v.publish(Connected, &Link{Session: s, Conn: conn})
	log("ZooKeeper connected", "server", v.dialer.last, "session", s, "timeout", s.lease.Timeout())

	connected := time.Now()
	if keepRenewing(v.life, s, conn); v.life.Err() != nil {
		return
	}
	conn.Close()
	v.publish(Suspended, &Link{err: conn.Err()})
	v.config.Logger.Warn("ZooKeeper connection lost", "server", v.dialer.last, "session", s, "error", conn.Err())
	time.Sleep(time.Until(connected.Add(shortestConnection)))
}

// connect goes round the servers until one takes the session, one says that it
// has expired, or ctx ends.
func (v *Supervisor) connect(ctx context.Context, s *Session, resume wire.Session) (*wire.Conn, error) {
	report := func(err error, starting, misconfigured bool) {
		err = fmt.Errorf("%w: %w", wire.ErrConnectionLost, errs.Untimed(err))
		v.publish(v.state, &Link{err: err, starting: starting, misconfigured: misconfigured})
	}
	for round, failures := 0, 0; ; round++ {
		previous := v.link.Load()
		conn, misconfigured, err := v.dialer.round(ctx, s, resume, round, func(err error) {
			report(err, previous.starting, previous.misconfigured)
		})
		switch {
		case err == nil, errors.Is(err, wire.ErrSessionExpired):
			return conn, err
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
		// The first rounds are short, so a server that was slow has not yet failed.
		starting := previous.starting && round < startingRounds && errors.Is(err, context.DeadlineExceeded)
		// After a first session, a wrong answer comes from a passing fault.
		report(err, starting, misconfigured && v.state == Connecting)
		if starting {
			continue
		}
		if failures == 0 {
			v.config.Logger.Warn("no ZooKeeper server is in reach", "error", err)
		}

		delay := v.config.Retry.Delay(failures)
		failures++
		if resume.ID != 0 { // no policy is worth the session
			delay = min(delay, s.lease.Timeout()/40)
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
func (v *Supervisor) closeSession(s *Session, conn *wire.Conn, resume wire.Session) {
	s.end(errs.ErrClosed)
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
