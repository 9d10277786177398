package client

import (
	"cmp"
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
		err = o.caller.Resending().Do(ctx, func(l *session.Link) error {
			before := tree.deleted
			err := tree.delete(ctx, l.Conn, []string{path})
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

// delete goes a level at a time, so its round trips grow with the depth of the tree and not
// with the number of its directories. Only a node that resists is listed.
func (t *treeDeletion) delete(ctx context.Context, conn *wire.Conn, paths []string) error {
	for { // again for the directories, and for as long as someone adds children to them
		dirs, err := t.deleteLeaves(ctx, conn, paths)
		if err != nil || len(dirs) == 0 {
			return err
		}
		var children []string
		var refusal error
		err = conn.ReadAll(ctx, len(dirs),
			func(i int) wire.Request { return wire.Request{Op: wire.Children, Path: dirs[i]} },
			func(i int, reply wire.Reply, err error) {
				refusal = cmp.Or(refusal, errs.Ignore(err, ErrNoNode))
				for _, name := range reply.Children {
					children = append(children, syntax.Child(dirs[i], name))
				}
			})
		if err = cmp.Or(err, refusal); err == nil {
			err = t.delete(ctx, conn, children)
		}
		if paths = dirs; err != nil {
			return err
		}
	}
}

// deleteLeaves pipelines the deletion of paths, and returns those that have children.
func (t *treeDeletion) deleteLeaves(ctx context.Context, conn *wire.Conn, paths []string) (dirs []string, failure error) {
	const batchSize = 1024
	for batch := range slices.Chunk(paths, batchSize) {
		requests := make([]wire.Request, len(batch))
		for i, path := range batch {
			requests[i] = wire.Request{Op: wire.Delete, Path: path, Version: AnyVersion}
		}
		for i, call := range conn.SendAll(requests...) {
			_, err := call.Wait(ctx)
			t.begun = t.begun || err == nil || errors.Is(err, ErrOutcomeUnknown)
			if err == nil {
				t.deleted++
			} else if errors.Is(err, ErrNotEmpty) {
				dirs = append(dirs, batch[i])
			}
			failure = cmp.Or(failure, errs.Ignore(err, ErrNoNode, ErrNotEmpty))
		}
		if failure != nil {
			return nil, failure
		}
	}
	return dirs, nil
}
