package session

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
)

// An Owner keeps the ephemeral nodes of one session. Only the methods that wait may block.
type Owner interface {
	// NodeToRenew returns any node that needs the lease kept up, or nil.
	NodeToRenew() Node
	// HasHolds reports whether any node would be lost with the lease.
	HasHolds() bool
	// LeaseLapsed says that a [Term] of the lease has ended.
	LeaseLapsed()
	// SessionEnded must tell the users of all nodes before it returns, because the
	// session may be closed on the server right afterwards.
	SessionEnded(cause error)
	// AwaitHolds is called after SessionEnded, and waits until the users of all holds have let
	// their nodes go. It reports false if ctx ends first.
	AwaitHolds(ctx context.Context) bool
	// AwaitWork is like AwaitHolds, but waits only for the functions that run under a hold.
	AwaitWork(ctx context.Context) bool
}

// A Node is an ephemeral node that a renewal can check.
type Node interface {
	Path() string
	// CheckFailed says that a server found the node missing or unreadable.
	CheckFailed(err error)
}

// A Session is one ZooKeeper session, through all its connections.
type Session struct {
	supervisor *Supervisor
	id         int64 // set before the session is first published
	former     int64 // the ID of the client's last session that had a connection, or zero
	owner      Owner
	lease      *Lease
	ephemerals wire.Ephemerals

	// unused is what a server has granted to the last attempt that asked for a new session.
	// Only the attempts at the first connection touch it, and they run one at a time.
	unused wire.Session

	// strayHandshake says that a server may still hold a handshake that the client has given
	// up on. The supervisor clears it before it looks for the next connection.
	strayHandshake atomic.Bool
	// strayWriteUntil is how long a server may hold a write that no badge shuts out. It is the supervisor's.
	strayWriteUntil time.Time

	life    context.Context // ends after the owner has been told
	endLife context.CancelCauseFunc

	mu    sync.Mutex
	cause error // why it has ended; set before the owner is told
}

func newSession(v *Supervisor) *Session {
	s := &Session{supervisor: v, former: v.lastSession}
	s.life, s.endLife = context.WithCancelCause(context.Background())
	s.lease = newLease(s)
	s.owner = v.config.NewOwner(s)
	return s
}

// ID returns the ID that the servers know the session by.
func (s *Session) ID() int64 { return s.id }

// Owner returns what [Config.NewOwner] made for the session.
func (s *Session) Owner() Owner { return s.owner }

// Lease returns the session's lease.
func (s *Session) Lease() *Lease { return s.lease }

// Config returns the client's options.
func (s *Session) Config() *Config { return s.supervisor.config }

// Caller returns a Caller that is pinned to the session.
func (s *Session) Caller() Caller { return s.supervisor.Caller().On(s) }

// Context is for background work, and ends with the session. A wait that it
// interrupts fails with Err.
func (s *Session) Context() context.Context { return s.life }

// Conn returns the session's connection, or nil if it has none at the moment.
func (s *Session) Conn() *wire.Conn {
	if l := s.supervisor.link.Load(); l.Session == s {
		return l.Conn
	}
	return nil
}

// Err is nil while the session lasts, and then says why it has ended.
func (s *Session) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cause
}

// Go starts background work, unless the session has ended, and reports whether it
// did. The work must end with Context, because closing the client waits for it.
func (s *Session) Go(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cause == nil { // The supervisor still runs, so the wait group is not at zero.
		s.supervisor.workers.Go(work)
	}
	return s.cause == nil
}

// LogValue shows the session by its ID, in the form that servers log it.
func (s *Session) LogValue() slog.Value { return slog.StringValue(fmt.Sprintf("%#x", uint64(s.id))) }

// end is called by the supervisor, once.
func (s *Session) end(cause error) {
	s.mu.Lock()
	s.cause = cause
	s.mu.Unlock()
	s.lease.stop()
	s.owner.SessionEnded(cause)
	s.endLife(errs.Shutdown(cause))
}
