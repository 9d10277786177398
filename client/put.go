package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// Put gives a node the data, and creates the node if it does not exist, as Curator's orSetData does.
// That takes one round trip, or two if it creates the node.
//
// The options apply only if Put creates the node. One that exists keeps its ACL and its kind, so an
// ephemeral node still goes with the session that made it, and a container with its last child. A
// sequential mode fails with [ErrBadArguments].
func (o *operations) Put(ctx context.Context, path string, data []byte, opts ...CreateOption) error {
	create, err := o.checkedCreateRequest(path, data, opts)
	if err == nil && create.Mode.Sequential() {
		err = fmt.Errorf("%w: a sequential node is always new, so use Create", ErrBadArguments)
	}
	if err == nil {
		err = o.caller.Do(ctx, func(l *session.Link) error { return setOrCreate(ctx, l.Conn, create) })
	}
	return opError("put", path, err)
}

// setOrCreate goes round again whenever another client has created the node between its two requests.
func setOrCreate(ctx context.Context, conn *wire.Conn, create wire.Request) error {
	set := wire.Request{Op: wire.Set, Path: create.Path, Data: create.Data, Version: AnyVersion}
	for {
		_, err := conn.Send(set).Wait(ctx)
		if !errors.Is(err, ErrNoNode) {
			return err
		}
		_, _, err = conn.Create(ctx, create)
		if !errors.Is(err, ErrNodeExists) {
			return err
		}
		if err := errs.FromContext(ctx); err != nil {
			return err
		}
	}
}
