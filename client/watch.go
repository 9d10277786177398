package client

import (
	"context"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/wire"
)

// A Watch fires once, when what was read may have changed: on a change, and
// when the connection drops, since a change could then be missed. So read again
// after it has fired. Watches on one node share one watch on the server.
//
// Call Stop on a Watch that is no longer wanted and may not have fired.
//
// A server sends no event about a node that the client may not read at that moment. So every 20 s
// the client asks whether any of its watches has missed a change, and such a watch fires then. That
// costs one request for each 64 kB of watched paths.
type Watch wire.Watch

func (w *Watch) inner() *wire.Watch { return (*wire.Watch)(w) }

// Done is closed when the watch fires. Watches fire in the order of the changes.
func (w *Watch) Done() <-chan struct{} { return w.inner().Fired().Done() }

// Fired reports whether the watch has fired.
func (w *Watch) Fired() bool { return w.inner().Fired().Err() != nil }

// Deleted reports whether the watch has seen its node deleted.
func (w *Watch) Deleted() bool { return w.inner().Deleted() }

// Wait waits until the watch fires or ctx ends, and then stops it.
func (w *Watch) Wait(ctx context.Context) error {
	defer w.Stop()
	select {
	case <-w.Done():
		return nil
	case <-ctx.Done():
		return errs.FromContext(ctx)
	}
}

// AfterFunc runs f in a goroutine of its own when the watch fires. Until then
// it costs none, which suits watching many nodes.
func (w *Watch) AfterFunc(f func()) { context.AfterFunc(w.inner().Fired(), f) }

// Stop gives the watch up without firing it. It is safe on a nil Watch.
func (w *Watch) Stop() { w.inner().Stop() }

// GetW is Get, and watches for the node's data to change or the node to go.
// With an error there is no watch.
func (o *operations) GetW(ctx context.Context, path string) ([]byte, Stat, *Watch, error) {
	reply, err := o.do(ctx, "get", wire.Request{Op: wire.Get, Path: path, Watch: true})
	return reply.Data, Stat(reply.Stat), (*Watch)(reply.Watch), err
}

// ExistsW is Exists, and watches for the node to come, change or go.
func (o *operations) ExistsW(ctx context.Context, path string) (bool, Stat, *Watch, error) {
	reply, err := o.do(ctx, "exists", wire.Request{Op: wire.Exists, Path: path, Watch: true})
	return err == nil, Stat(reply.Stat), (*Watch)(reply.Watch), errs.Ignore(err, ErrNoNode)
}

// ChildrenW is Children, and watches for a child to come or go, or the node to
// go. With an error there is no watch.
func (o *operations) ChildrenW(ctx context.Context, path string) ([]string, Stat, *Watch, error) {
	reply, err := o.do(ctx, "list", wire.Request{Op: wire.Children, Path: path, Watch: true})
	return reply.Children, Stat(reply.Stat), (*Watch)(reply.Watch), err
}
