package configwatch

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/syntax"
)

// Update replaces the document at path with what change makes of it, exactly once, also if
// a reply is lost. If someone else writes first, it calls change again with their data, so
// change should have no other effects. It can share a node with Curator's SharedValue.
//
// If there is no document, change gets nil, and Update creates it with any missing parents.
// An error from change is returned as it is, and a result of no bytes is refused. An error
// means that the document was not written, unless it matches [client.ErrOutcomeUnknown].
// That happens if the context or the session ends while the write is in doubt.
//
// While it writes, it keeps a receipt below the document, or beside one that it creates, so it
// must be allowed to create and delete nodes there. [WatchSpring] passes over receipts, but
// Spring itself would take one for a property, so set Spring's properties with [Publish].
func Update(ctx context.Context, c *client.Client, path string, change func(old []byte) ([]byte, error)) error {
	if err := c.CatchUp(ctx, path); err != nil { // change may refuse what it sees, so that must be current
		return err
	}
	for {
		old, stat, err := c.Get(ctx, path)
		if err == nil && old == nil {
			old = []byte{}
		} else if err != nil && !errors.Is(err, client.ErrNoNode) {
			return err
		}
		data, err := change(old)
		if err != nil {
			return err
		}
		if len(data) == 0 {
			return &client.Error{Op: "update", Path: path, Err: refuse(path, ErrEmpty)}
		}
		if conflict, err := swap(ctx, c, path, stat, data); !conflict || errors.Is(err, client.ErrOutcomeUnknown) {
			return err
		}
	}
}

// swap writes data if the node is still as old says, which is zero for no node.
func swap(ctx context.Context, c *client.Client, path string, old client.Stat, data []byte) (conflict bool, _ error) {
	if old == (client.Stat{}) {
		err := c.UseReceipt(ctx, syntax.Parent(path), func(r *client.Receipt) error {
			calls.Discard(r)
			_, err := c.Multi(ctx, client.CreateOp(path, data), r.Op())
			return err
		}, client.WithParents())
		return errors.Is(err, client.ErrNodeExists), err
	}
	ops := []client.Op{client.SetOp(path, data, old.Version)}
	if onlyAParent(old) {
		ops = append(ops, znodes.KeepOp(path))
	}
	err := c.UseReceipt(ctx, path, func(r *client.Receipt) error {
		calls.Discard(r) // or it would keep the document from being deleted
		if calls.Generation(r) != old.Czxid {
			return client.ErrBadVersion // a node that was created again may have the same version
		}
		_, err := c.Multi(ctx, append(ops, r.Op())...)
		return err
	})
	return errors.Is(err, client.ErrBadVersion) || errors.Is(err, client.ErrNoNode), err
}
