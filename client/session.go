package client

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
)

// A Session is a client's calls pinned to one ZooKeeper session. It survives
// reconnects. Once it has ended, every call fails with [Session.Err], so that
// nothing meant for it can run on the next.
type Session struct {
	operations
	id         int64
	ephemerals wire.Ephemerals

	life   context.Context // of background work, so without retry limits
	finish context.CancelCauseFunc

	mu       sync.Mutex
	cause    error            // why it ended; set before its nodes are told
	nodes    map[string]*Node // by the server's path, from reservation until deletion
	lease    lease
	sweeper  sweeper
	receipts map[string][]*Receipt // the idle ones, by directory
	reaping  bool                  // a goroutine is minding them
}

func newSession(c *Client) *Session {
	s := &Session{nodes: make(map[string]*Node), receipts: make(map[string][]*Receipt), lease: newLease(), sweeper: newSweeper()}
	s.operations = operations{client: c, session: s}
	s.life, s.finish = context.WithCancelCause(retry.WithoutLimits(context.Background()))
	return s
}

// ID returns the session's ID, which is the [Stat.EphemeralOwner] of its nodes.
func (s *Session) ID() int64 { return s.id }

// Timeout returns the shortest session timeout that a server has granted it.
func (s *Session) Timeout() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lease.timeout
}

// Done is closed when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.life.Done() }

// Err is nil while the session lasts. Then it matches [ErrSessionExpired] or
// [ErrClosed].
func (s *Session) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cause
}

// LogValue shows the session by its ID, in the form that servers log it.
func (s *Session) LogValue() slog.Value {
	return slog.StringValue(fmt.Sprintf("%#x", uint64(s.id)))
}

// spawn runs background work that ends with the session, unless that is over.
func (s *Session) spawn(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cause == nil {
		s.client.workers.Go(work)
	}
	return s.cause == nil
}

// end returns once every node's owner has been told.
func (s *Session) end(cause error) {
	s.mu.Lock()
	s.cause = cause
	s.lease.stopTimer()
	nodes := slices.Collect(maps.Values(s.nodes))
	s.mu.Unlock()

	s.lose(cause, nodes...)
	s.finish(errs.Shutdown(cause))
}
