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
		default: // The server has refused a write.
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
			node.CheckFailed(err) // The next write will check another node.
		} else if err != nil {
			return
		}
	}
}

// dropIfOverdue ends conn when a hold's renewal is stuck behind replies that are far larger than
// the window expected. A new connection is rid of them, and its handshake can be proved at once.
//
// A renewal may wait for T/3, which one large message can need, and that leaves T/10 of the lease.
// So from T/8 on, the connection also ends as soon as the backlog is known to need longer.
func dropIfOverdue(ctx context.Context, s *Session, conn *wire.Conn) {
	timeout, connected := conn.Session().Timeout, time.Now()
	for {
		waited := -max(s.lease.untilRenewal(), time.Until(connected)) // A connection that comes late gets as long as any.
		left := timeout/3 - waited
		var pause time.Duration
		switch {
		case waited < timeout/8:
			pause = timeout/8 - waited
		case !s.owner.HasHolds():
			pause = timeout / 8 // A new hold cannot be overdue that soon.
		case left <= conn.Backlog():
			conn.DropBacklog()
			return
		default:
			pause = min(left, timeout/32)
		}
		select {
		case <-time.After(pause):
		case <-conn.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}
