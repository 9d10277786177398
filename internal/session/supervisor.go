package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/share"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
)

const (
	// closeTimeout bounds the attempt to end the session on the server.
	closeTimeout = 3 * time.Second

	// closeTries is more than one because a handshake that Close has cut short can land late, and take the
	// session away from the closing connection at any point. It is few so that Close is quick if no server is up.
	closeTries = 3

	// strayWriteLife is longer than a leader waits for a follower under any sane syncLimit.
	strayWriteLife = 10 * time.Minute

	// steadyConnection is how long a connection must last not to count as one that died young.
	steadyConnection = time.Second
)

// reconnectPace is the least time from one connection to the next, by how many in a row
// have died young.
var reconnectPace = retry.Exponential(20*time.Millisecond, retry.WithMaxDelay(500*time.Millisecond), retry.WithoutJitter())

// errGivenUp ends a session that the servers may still have, or bring back when they restart.
var errGivenUp = fmt.Errorf("%w: no contact with a server", wire.ErrSessionExpired)

// errMayLandLate ends a session that has no badge to keep a write from landing late, when a server
// may hold both that write and a handshake. Closing the session is the only other way to stop it.
var errMayLandLate = fmt.Errorf("%w: the client has closed it, because a write that had no reply could still be applied; "+
	"to avoid this, let the client create nodes under /zookeeper", wire.ErrSessionExpired)

// A Supervisor is the one goroutine that opens and closes a client's connections
// and sessions.
type Supervisor struct {
	config  *Config
	life    context.Context // ends with ErrClosed
	close   context.CancelCauseFunc
	workers sync.WaitGroup       // the goroutine, and the background work of its sessions
	link    atomic.Pointer[Link] // never nil; only the goroutine stores it

	dialer *dialer
	shared share.Table // the state that the recipes of this client have in common

	// These belong to the goroutine.
	state     State
	resolver  *resolver
	diedYoung int // connections in a row

	lastSession   int64 // the ID of the last that had a connection
	warnedOfBadge bool
}

// NewSupervisor does no I/O. Calls wait until it has been started.
func NewSupervisor(config *Config) *Supervisor {
	v := &Supervisor{config: config, dialer: &dialer{config: config}}
	v.resolver = newResolver(config, func(work func(context.Context)) { v.workers.Go(func() { work(v.life) }) })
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
		if v.config.SASL != nil { // This comes last, since closing the session may have needed a login.
			_ = v.config.SASL.Close() // Nothing could be done about an error.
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

// publish orders the state and the link. A call that has had a connection finds the client
// connected, and one that has seen another state no longer finds the old connection.
func (v *Supervisor) publish(state State, next *Link) {
	announce := func() {
		if previous := v.state; previous != state {
			v.state = state
			v.config.OnState(previous, state)
		}
	}
	if next.Conn != nil {
		announce()
	}
	next.replaced = make(chan struct{})
	previous := v.link.Swap(next)
	announce()
	close(previous.replaced)
}

// runSession opens s, and moves it from connection to connection until it ends.
func (v *Supervisor) runSession(s *Session) {
	resume := wire.Session{Timeout: v.config.Timeout}
	conn, at, err := v.connect(v.life, s, resume)
	if err == nil {
		s.id = conn.Session().ID
		v.lastSession = s.id
	}
	for err == nil {
		v.serve(s, conn, at)
		if v.life.Err() != nil {
			break
		}
		resume = conn.Session()
		conn, at, err = v.reconnect(s, conn)
	}

	if v.life.Err() != nil {
		s.end(errs.ErrClosed)
		v.closeSession(s, conn, resume, s.owner.AwaitWork)
		return
	}
	s.end(err)
	v.publish(Expired, &Link{err: fmt.Errorf("%w: opening a new session", wire.ErrConnectionLost)})
	v.config.Logger.Warn("ZooKeeper session ended", "session", s, "error", err)
	switch {
	case errors.Is(err, errMayLandLate):
		v.closeSession(s, conn, resume, s.owner.AwaitHolds)
	case errors.Is(err, errGivenUp):
		v.workers.Go(func() { v.closeGivenUp(s, resume) })
	}
}

// reconnect returns the connection that follows last. It also returns one beside errMayLandLate.
func (v *Supervisor) reconnect(s *Session, last *wire.Conn) (*wire.Conn, endpoint, error) {
	// A server need never tell us of the expiry: it may be out of reach, or
	// rebuilt and hanging up on a zxid that it has not seen.
	timeout := s.lease.Timeout()
	ctx, cancel := context.WithDeadlineCause(v.life, last.LastContact().Add(timeout), fmt.Errorf("%w for %v", errGivenUp, timeout))
	defer cancel()
	s.strayHandshake.Store(false)
	conn, at, err := v.connect(ctx, s, last.Session())
	if err != nil {
		return nil, at, err
	}
	shutOut := last.BadgeErr() == nil && conn.BadgeErr() == nil
	if !shutOut && last.LeftWrite() {
		s.strayWriteUntil = time.Now().Add(strayWriteLife)
	}
	if s.strayHandshake.Load() && time.Now().Before(s.strayWriteUntil) {
		return conn, at, errMayLandLate
	}
	return conn, at, nil
}

// serve publishes conn, and returns when that has ended or the client is closed.
func (v *Supervisor) serve(s *Session, conn *wire.Conn, at endpoint) {
	connected := time.Now()
	if v.diedYoung > 0 {
		conn.SendSingly(steadyConnection)
	}
	if s.owner.HasHolds() { // The lease is renewed before the calls that have been waiting can fill the link.
		renew(v.life, s, conn)
	}
	log := v.config.Logger.Info
	if v.link.Load().starting {
		log = v.config.Logger.Debug
	}
	v.publish(Connected, &Link{Session: s, Conn: conn, at: at})
	log("ZooKeeper connected", "server", at.address, "session", s, "timeout", s.lease.Timeout())
	if err := conn.BadgeErr(); err != nil && !v.warnedOfBadge {
		v.warnedOfBadge = true
		v.config.Logger.Warn("cannot create a node under /zookeeper, so an outage during a write can end the session", "error", err)
	}

	keepRenewing(v.life, s, conn)
	if v.life.Err() != nil {
		return
	}
	conn.Close()
	if errors.Is(conn.Err(), wire.ErrBacklog) { // Little of the lease is left, and another address may be silent.
		v.resolver.move(at.address, toFront)
	} else {
		v.resolver.move(at.address, toBack)
	}
	v.publish(Suspended, &Link{err: conn.Err()})
	v.config.Logger.Warn("ZooKeeper connection lost", "server", at.address, "session", s, "error", conn.Err())

	if time.Since(connected) >= steadyConnection {
		v.diedYoung = 0
		return
	}
	pace := reconnectPace.Delay(v.diedYoung)
	v.diedYoung++
	if s.lease.atStake() {
		pace = min(pace, s.lease.Timeout()/40)
	}
	chans.Sleep(v.life, time.Until(connected.Add(pace)))
}

// connect searches until a server takes the session, one says that it has expired, or ctx
// ends. Meanwhile it publishes why there is no connection.
func (v *Supervisor) connect(ctx context.Context, s *Session, resume wire.Session) (*wire.Conn, endpoint, error) {
	warned := false
	return v.search(s, resume).run(ctx, func(f failure) bool {
		// Each new link wakes every call that waits, so only news is published.
		if last := v.link.Load(); last.err.Error() != f.err.Error() {
			v.publish(v.state, &Link{
				err:           f.err,
				starting:      last.starting && !f.complete,
				misconfigured: f.misconfigured && v.state == Connecting, // After a first session it is a passing fault.
			})
		}
		if f.complete && !warned {
			warned = true
			v.config.Logger.Warn("no ZooKeeper server is in reach", "error", f.err)
		}
		return true
	})
}

func (v *Supervisor) search(s *Session, resume wire.Session) *search {
	return &search{dialer: v.dialer, resolver: v.resolver, session: s, resume: resume}
}

// closeSession ends a session on the servers, once its holds have been told. Others can then
// have what those held, so it first gives their work the lease's margin to stop in.
func (v *Supervisor) closeSession(s *Session, conn *wire.Conn, resume wire.Session, awaitWork func(context.Context) bool) {
	margin, stop := context.WithTimeout(context.Background(), wire.LeaseMargin(s.lease.Timeout()))
	defer stop()
	awaitWork(margin)

	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for range closeTries {
		var err error
		if conn == nil && resume.ID != 0 {
			conn, _, err = v.search(s, resume).run(ctx, func(f failure) bool { return !f.complete })
		}
		if conn != nil {
			err = conn.CloseSession(ctx)
			conn.Close()
			conn, resume = nil, conn.Session()
		}
		if errs.Ignore(err, wire.ErrSessionExpired) == nil || ctx.Err() != nil {
			return
		}
	}
}

// closeGivenUp ends a session on the servers, through the one that the client is connected
// to. Servers that restart give every session a new timeout, and until then its tickets
// would block the client's own. It first lets the work of the lost holds wind down.
func (v *Supervisor) closeGivenUp(s *Session, resume wire.Session) {
	if !s.owner.AwaitHolds(v.life) {
		return
	}
	resume.LastZxid = 0                                       // With a zxid, a rebuilt server would hang up rather than say that the session is gone.
	_ = v.Caller().Patient().Do(v.life, func(l *Link) error { // This fails only when the client is closed.
		// A try gets long enough to finish, since one that is cut short only renews the session.
		ctx, cancel := context.WithTimeout(v.life, max(closeTimeout, resume.Timeout))
		defer cancel()
		conn, err := v.dialer.open(ctx, l.at, s, resume)
		if err == nil {
			err = conn.CloseSession(ctx)
			conn.Close()
		}
		if errs.Ignore(err, wire.ErrSessionExpired) != nil {
			return fmt.Errorf("%w: closing a former session: %s", wire.ErrConnectionLost, err.Error())
		}
		return nil
	})
}
