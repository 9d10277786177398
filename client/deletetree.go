package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/internal/wire"
)

// DeleteTree deletes a node and everything under it, and succeeds if there is
// no such node. It is not atomic: an error after the first deletion matches
// [ErrOutcomeUnknown].
func (o *operations) DeleteTree(ctx context.Context, path string) error {
	err := ValidatePath(path)
	if path == "/" && o.caller.Config().Root == "" {
		err = fmt.Errorf("%w: the root cannot be deleted", ErrInvalidPath)
	}
	var tree treeDeletion
	if err == nil {
		err = o.caller.Do(ctx, func(l *session.Link) error {
			before := tree.deleted
			err := wire.Repeatable(tree.delete(ctx, l.Conn, []string{path}))
			if errors.Is(err, ErrConnectionLost) && tree.deleted > before {
				return ErrConnectionLost // it is getting on, so this is not the same hang-up again
			}
			return err
		})
	}
	if err != nil && tree.begun {
		err = fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
	}
	return opError("delete tree", path, err)
}

type treeDeletion struct {
	begun   bool // a node has been deleted, or may have been
	deleted int
}

// delete pipelines the deletion of paths, and descends into those that resist.
func (t *treeDeletion) delete(ctx context.Context, conn *wire.Conn, paths []string) error {
	const batchSize = 256
	for batch := range slices.Chunk(paths, batchSize) {
		requests := make([]wire.Request, len(batch))
		for i, path := range batch {
			requests[i] = wire.Request{Op: wire.Delete, Path: path, Version: AnyVersion}
		}
		var failure error
		for i, call := range conn.SendAll(requests...) {
			_, err := call.Wait(ctx)
			t.begun = t.begun || err == nil || errors.Is(err, ErrOutcomeUnknown)
			if err == nil {
				t.deleted++
			}
			if failure != nil {
				continue
			}
			if errors.Is(err, ErrNotEmpty) {
				err = t.descend(ctx, conn, batch[i])
			}
			failure = errs.Ignore(err, ErrNoNode)
		}
		if failure != nil {
			return failure
		}
	}
	return nil
}

func (t *treeDeletion) descend(ctx context.Context, conn *wire.Conn, dir string) error {
	for {
		reply, err := conn.Send(wire.Request{Op: wire.Children, Path: dir}).Wait(ctx)
		if err != nil {
			return err
		}
		for i, name := range reply.Children {
			reply.Children[i] = syntax.Child(dir, name)
		}
		if err := t.delete(ctx, conn, reply.Children); err != nil {
			return err
		}
		_, err = conn.Send(wire.Request{Op: wire.Delete, Path: dir, Version: AnyVersion}).Wait(ctx)
		t.begun = t.begun || errors.Is(err, ErrOutcomeUnknown)
		if !errors.Is(err, ErrNotEmpty) { // else someone has added a child meanwhile
			return err
		}
	}
}
