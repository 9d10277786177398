package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-zookeeper/zk"

	"github.com/zkdocent/docent/internal/errs"
)

// A badge keeps a write from landing late. It is an ephemeral node that each session has, and
// each write is a transaction that checks its version:
//
//	A new connection raises the version before it is used, and its own writes require the new one.
//	So whatever the earlier connections have sent has been applied by then, or never will be.
//
// Moving the session to another server is not enough. A follower that is cut off can hold a
// write, and behind it a handshake that the client has given up on. When the follower returns,
// the handshake gives it the session back, and the leader accepts the write.
//
// Badges stand under /zookeeper, because every ensemble has that node, and no recipe of any
// client reads its children.
const (
	// BadgePrefix starts the path of every badge, as the server sees it. The session's ID follows.
	BadgePrefix = "/zookeeper/docent-"

	badgeIDLength = 16

	// badgeCheckSize is what the check of a badge adds to a transaction.
	badgeCheckSize = partHeaderSize + lengthSize + len(BadgePrefix) + badgeIDLength + intSize
)

var errBadgeChanged = errors.New("the session's node under /zookeeper has changed or gone")

func badgePath(session int64) string {
	return fmt.Sprintf("%s%0*x", BadgePrefix, badgeIDLength, uint64(session))
}

// TakeOver sends the requests that shut out the writes of the client's earlier connections. The
// last of those had the session with the ID former, or there was none and that is zero.
//
// The function that TakeOver returns waits for the replies, and c must send no write before then.
// If the servers refuse a badge, c works without one, and [Conn.BadgeErr] says why.
func (c *Conn) TakeOver(former int64) (wait func(context.Context) error) {
	path := badgePath(c.config.Session.ID)
	raise := func(path string) *Call { return c.sendUnchecked(Request{Op: Set, Path: path, Version: AnyVersion}) }
	var calls []*Call
	if former != 0 && former != c.config.Session.ID { // The servers may not have ended that session yet.
		calls = append(calls, raise(badgePath(former)))
	}
	created := c.sendUnchecked(Request{Op: Create, Path: path, Mode: Ephemeral, ACL: zk.WorldACL(zk.PermRead | zk.PermWrite)})
	raised := raise(path)
	calls = append(calls, created, raised)

	return func(ctx context.Context) error {
		for _, call := range calls {
			_, err := call.Wait(ctx)
			if Unserved.Covers(err) || err != nil && ctx.Err() != nil { // Any other error is a refusal.
				return err
			}
		}
		if raised.err == nil {
			c.badgeCheck = &Request{Op: Check, Path: path, Version: raised.reply.Stat.Version}
		} else {
			c.badgeErr = cmp.Or(errs.Ignore(created.err, ErrNodeExists), raised.err)
		}
		return nil
	}
}

// BadgeErr returns the refusal for which c has no badge, or nil.
func (c *Conn) BadgeErr() error { return c.badgeErr }

// sendUnchecked sends a write with no check of a badge. Its path is the server's, and its node
// does not count among the session's [Ephemerals], since a full session needs a badge too.
func (c *Conn) sendUnchecked(req Request) *Call {
	readResult := func(call *Call, body *decoder) {
		if call.err == nil {
			call.reply.Stat = decodeResult(body, req.opcode()).Stat
		}
	}
	return c.sendOwn(Ordinary, req.opcode(), readResult, appendFields(nil, &req))
}

// loseBadge ends a connection whose check has failed, so that the next one takes over. It
// returns the error for the write that has found this out.
func (c *Conn) loseBadge() error {
	c.Abort(errBadgeChanged)
	return fmt.Errorf("%w: %w", ErrConnectionLost, errBadgeChanged)
}

// isLocalSession reports whether the servers allow the session no ephemeral nodes. They say so only of a
// create that goes by itself, and refuse a transaction as if the session had expired.
func (c *Conn) isLocalSession() bool { return errors.Is(c.badgeErr, ErrUnsupported) }
