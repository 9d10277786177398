package session

import (
	"context"
	"fmt"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
)

// writesPerRenewal is what the proof in package wire needs. More writes in a row
// would prove nothing more.
const writesPerRenewal = 2

// keepRenewing renews the lease of s whenever that is due and a node needs it,
// until conn or ctx ends. The supervisor spends its time here while all is well.
func keepRenewing(ctx context.Context, s *Session, conn *wire.Conn) {
	for writes := 0; ; {
		var (
			ready  <-chan time.Time
			wanted <-chan struct{}
		)
		switch wait, node := s.lease.untilRenewal(), s.owner.NodeToRenew(); {
		case wait > 0:
			ready = time.After(wait)
		case node == nil:
			wanted = s.lease.wanted
		case writes == writesPerRenewal: // no request is old enough yet to be proved
			ready = time.After(s.lease.Timeout() / 32)
		case conn.Err() == nil && ctx.Err() == nil:
			if err := renew(ctx, conn, node, s.lease.Timeout()); errs.IsAny(err, wire.ErrNoNode, wire.ErrNoAuth) {
				node.CheckFailed(err) // so that the next write checks another
			} else {
				writes++
			}
			continue
		}
		writes = 0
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

// renew commits the cheapest write there is, a check. It checks one of the session's
// own nodes, as no other is sure to be readable. If the server stops answering, renew
// ends the connection, so that another server can be tried while there is time.
func renew(ctx context.Context, conn *wire.Conn, node Node, timeout time.Duration) error {
	check := wire.Request{Op: wire.Check, Path: node.Path(), Version: wire.AnyVersion}
	call := conn.Send(wire.Request{Op: wire.Multi, Ops: []wire.Request{check}})
	limit := timeout / 8
	for wait := limit; wait > 0; wait = time.Until(conn.LastReply().Add(limit)) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		case <-call.Done():
			_, err := call.Wait(ctx)
			return err
		}
	}
	conn.Abort(fmt.Errorf("the server has committed no write for %v", limit))
	return conn.Err()
}
