package session

import (
	"context"
	"sync"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
)

// keepRenewing renews the lease of s whenever that is due and a node needs it,
// until conn or ctx ends. The supervisor spends its time here while all is well.
func keepRenewing(ctx context.Context, s *Session, conn *wire.Conn) {
	var guard sync.WaitGroup
	defer guard.Wait()
	guard.Go(func() { dropIfOverdue(ctx, s, conn) })
	for {
		var (
			ready  <-chan time.Time
			wanted <-chan struct{}
		)
		renew(ctx, s, conn)
		switch wait := s.lease.untilRenewal(); {
		case wait > 0:
			ready = time.After(wait)
		case s.owner.NodeToRenew() == nil:
			wanted = s.lease.wanted
		default: // the server has refused a write
			ready = time.After(s.lease.Timeout() / 32)
		}
		select {
		case <-ready:
		case <-wanted:
		case <-conn.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}

// renew writes for as long as a renewal is due, which is twice as a rule. It checks the
// session's own nodes, as no other is sure to be readable.
func renew(ctx context.Context, s *Session, conn *wire.Conn) {
	renewal := conn.StartRenewal()
	defer renewal.End()
	for s.lease.untilRenewal() <= 0 {
		node := s.owner.NodeToRenew()
		if node == nil {
			return
		}
		if err := renewal.Write(ctx, node.Path()); errs.IsAny(err, wire.ErrNoNode, wire.ErrNoAuth) {
			node.CheckFailed(err) // so that the next write checks another
		} else if err != nil {
			return
		}
	}
}

// dropIfOverdue ends conn when a hold's renewal has been due for T/3, which leaves T/10 of
// the lease. That happens behind replies that are far larger than the window expected. A new
// connection is rid of them, and its handshake can be proved at once.
func dropIfOverdue(ctx context.Context, s *Session, conn *wire.Conn) {
	timeout := conn.Session().Timeout
	for wait := timeout / 3; ; { // a connection that comes late gets that long too
		select {
		case <-time.After(wait):
		case <-conn.Done():
			return
		case <-ctx.Done():
			return
		}
		if wait = s.lease.untilRenewal() + timeout/3; wait > 0 {
			continue
		}
		if s.owner.HasHolds() {
			conn.DropBacklog()
			return
		}
		wait = timeout / 8 // sooner than a new hold can be overdue
	}
}
