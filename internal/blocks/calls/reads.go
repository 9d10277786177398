package calls

import (
	"cmp"
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// WatchNodes watches each node as GetW does, in order and in one round trip. The watch of a node
// that does not exist has already seen it deleted. The paths must be valid.
func WatchNodes(ctx context.Context, c session.Face, paths ...string) ([]*client.Watch, error) {
	requests := make([]wire.Request, len(paths))
	for i, path := range paths {
		requests[i] = wire.Request{Op: wire.Get, Path: path, Watch: true}
	}
	var watches []*client.Watch
	err := session.CallerOf(c).Do(ctx, func(l *session.Link) error {
		var set []*client.Watch
		var failure error
		for i, call := range l.Conn.SendAll(requests...) {
			reply, err := call.Wait(ctx)
			if errors.Is(err, client.ErrNoNode) {
				reply.Watch, err = wire.DeletedWatch(), nil
			}
			set = append(set, (*client.Watch)(reply.Watch))
			failure = cmp.Or(failure, fail("watch", paths[i], err))
		}
		if failure != nil {
			StopAll(set...)
			return failure
		}
		watches = set
		return nil
	})
	return watches, err
}

// StopAll stops the watches, of which any may be nil.
func StopAll(watches ...*client.Watch) {
	for _, w := range watches {
		w.Stop()
	}
}

// WatchChildren is [client.Client.ChildrenW] for a node that comes and goes, as a
// container does. A missing one has no children and a zero stat, and the watch
// then fires when it is created.
func WatchChildren(ctx context.Context, c *client.Client, dir string) ([]string, client.Stat, *client.Watch, error) {
	for {
		names, stat, watch, err := c.ChildrenW(ctx, dir)
		if !errors.Is(err, client.ErrNoNode) {
			return names, stat, watch, err
		}
		exists, _, watch, err := c.ExistsW(ctx, dir)
		if !exists {
			return nil, client.Stat{}, watch, err
		}
		watch.Stop()
	}
}

// ExistsNow is [client.Client.CatchUp] and then [client.Client.Exists], so a server that lags cannot
// hide another client's change. A server answers in order, and the two take one round trip. The path
// must be valid.
func ExistsNow(ctx context.Context, c *client.Client, path string) (bool, client.Stat, error) {
	var reply wire.Reply
	err := session.CallerOf(c).Do(ctx, func(l *session.Link) (err error) {
		sent := l.Conn.SendTogether(wire.EmptyWrite(path), wire.Request{Op: wire.Exists, Path: path})
		_, writeErr := sent[0].Wait(ctx)
		reply, err = sent[1].Wait(ctx)
		writeErr = errs.Ignore(writeErr, client.ErrNoNode, client.ErrNoAuth) // A quorum commits a refusal too.
		return cmp.Or(writeErr, err)
	})
	return err == nil, client.Stat(reply.Stat), errs.Ignore(err, client.ErrNoNode)
}

// Names is [client.Client.Children] with no stat, so it can share a request with other listings. A
// missing node has no children. The path must be valid.
func Names(ctx context.Context, c session.Face, dir string) ([]string, error) {
	reply, err := session.CallerOf(c).Send(ctx, wire.Request{Op: wire.Children, Path: dir, Shared: true})
	return reply.Children, fail("list", dir, errs.Ignore(err, client.ErrNoNode))
}
