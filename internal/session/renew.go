package session

import (
	"context"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
)

// keepRenewing renews the lease of s whenever that is due and a node needs it,
// until conn or ctx ends. The supervisor spends its time here while all is well.
func keepRenewing(ctx context.Context, s *Session, conn *wire.Conn) {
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
		default: // no request is old enough yet to be proved, or the server has refused a write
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

// renew writes for as long as a renewal is due and more writes would extend the lease. That
// is twice as a rule. It checks the session's own nodes, as no other is sure to be readable.
func renew(ctx context.Context, s *Session, conn *wire.Conn) {
	renewal := conn.StartRenewal()
	defer renewal.End()
	for s.lease.untilRenewal() <= 0 && conn.CanProve() {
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
