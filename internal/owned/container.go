package owned

import (
	"errors"
	"time"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/sequence"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
	"github.com/zkdocent/docent/retry"
)

// removalPolicy first tries a container a second after its ticket's release. One that is still in use
// after a minute is left to the server.
var removalPolicy = retry.Exponential(time.Second, retry.WithMaxDelay(time.Minute), retry.WithoutJitter())

const removalTries = 6

// A container is a parent that the session has made for a ticket, and removes once it is
// empty. The server would do the same, but by default to only 167 containers a second.
type container struct {
	registry *Registry
	path     string
	czxid    int64
}

// removeLater schedules the try that follows that many failed ones. It needs no goroutine until
// then, and does nothing if the session has ended by then.
func (c *container) removeLater(failures int) {
	if failures == removalTries {
		return
	}
	try := func() {
		err := c.remove()
		if err != nil && !errors.Is(err, wire.ErrNoAuth) {
			c.removeLater(failures + 1)
		}
	}
	time.AfterFunc(removalPolicy.Delay(failures), func() { c.registry.session.Go(try) })
}

// remove returns nil if nothing is left to do.
//
// To spare a later node of the same path, it reads that the node is still this
// one, and the transaction requires the same number of children to have been created under it.
func (c *container) remove() error {
	const neverSet = 0
	caller, ctx := c.registry.background, c.registry.session.Context()
	// Both requests use one connection, so the read is never older than a round trip.
	return caller.Do(ctx, func(l *session.Link) error {
		reply, err := l.Conn.Send(wire.Request{Op: wire.Get, Path: c.path, Shared: true}).Wait(ctx)
		switch stat := reply.Stat; {
		case err != nil, stat.Czxid != c.czxid, stat.Version != neverSet:
			return errs.Ignore(err, wire.ErrNoNode)
		case stat.NumChildren > 0:
			return wire.ErrNotEmpty
		}
		l.Conn.ForgetParent(c.path)
		create, remove := numberedProbe(c.path, sequence.Next(reply.Stat.ChildVersion, 0))
		_, err = l.Conn.Send(wire.Request{Op: wire.Multi, Ops: []wire.Request{create, remove, deleteRequest(c.path, neverSet)}, Shared: true}).Wait(ctx)
		return err
	})
}
