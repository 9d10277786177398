package shard

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// join creates the worker's node, among workers that all have its count.
func (w *Worker) join(ctx context.Context, session *client.Session) (*client.Node, error) {
	// Checking first keeps a worker with the wrong count from ever being seen.
	if err := w.agreeOnCount(ctx, session); err != nil {
		return nil, err
	}
	node, err := w.claimID(ctx, session)
	if err != nil {
		return nil, err
	}
	// This is the check that counts, as the count cannot change while the node stands.
	if err := w.agreeOnCount(ctx, session); err != nil {
		node.Abandon()
		return nil, err
	}
	return node, nil
}

// agreeOnCount makes the worker's count that of the path, unless there are workers with
// another. The count is the data of their parent, and is changed by replacing that node,
// which the server refuses while it has a child.
func (w *Worker) agreeOnCount(ctx context.Context, session *client.Session) error {
	dir, ours := w.layout.workers(), encode(settings{w.count})
	passing := func(err error) bool { return overtaken(err) || errors.Is(err, client.ErrNotEmpty) }
	return again.Repeat(ctx, w.client, passing, func() error {
		data, stat, err := session.Get(ctx, dir)
		if errors.Is(err, client.ErrNoNode) {
			return w.setUp(ctx, session)
		} else if err != nil {
			return err
		}
		count, err := decodeCount(data)
		switch {
		case err != nil, count == w.count:
		case count == 0: // Someone has deleted the node, and it has come back as the parent of a worker's.
			_, err = session.Set(ctx, dir, ours, stat.Version)
		case stat.NumChildren == 0:
			_, err = session.Multi(ctx, client.DeleteOp(dir, stat.Version), client.CreateOp(dir, ours))
		default:
			err = fmt.Errorf("%w: this one has %d, and those that have joined have %d", ErrCountMismatch, w.count, count)
		}
		return err
	})
}

// setUp prepares a path for its first workers. It makes the parent of the shards' lines too, or
// each of them would find that missing at the same moment, and set out to create all its ancestors.
func (w *Worker) setUp(ctx context.Context, session *client.Session) error {
	_, err := session.Create(ctx, w.layout.shards(), nil, client.WithParents())
	if errs.Ignore(err, client.ErrNodeExists) == nil {
		_, err = session.Create(ctx, w.layout.workers(), encode(settings{w.count}))
	}
	return err
}

// overtaken reports whether a write rested on a read that is out of date, or may be.
func overtaken(err error) bool {
	return errs.IsAny(err, client.ErrNodeExists, client.ErrNoNode, client.ErrBadVersion, client.ErrOutcomeUnknown)
}

// A node with the worker's ID may be a running worker's, or be left from a process that has
// crashed. To tell which, the newcomer asks: it writes the node's data back unchanged, which
// makes its version odd. A running worker answers in the same way, which makes the version even.
// A crashed one's node goes in the end, so nobody needs to guess how long to wait.

func isAsked(stat client.Stat) bool { return stat.Version%2 != 0 }

// claimID creates the worker's node, once any earlier one with its name has gone.
func (w *Worker) claimID(ctx context.Context, session *client.Session) (node *client.Node, err error) {
	path := w.layout.worker(w.id)
	var first client.Stat // This is the node that is in the way, as it was first read.
	err = recipes.Until(ctx, func(ctx context.Context) (_ []*client.Watch, err error) {
		node, err = session.CreateNode(ctx, path, w.nodeData(false))
		if !errors.Is(err, client.ErrNodeExists) {
			return nil, err
		}
		data, stat, watch, err := session.GetW(ctx, path)
		if err == nil && stat.Czxid != first.Czxid {
			first = stat
		}
		switch question := first.Version | 1; {
		case err != nil:
		case stat.EphemeralOwner == 0:
			err = fmt.Errorf("%w: %q is a persistent node", ErrIDInUse, path)
		case decodeMember(data).Stopping: // That worker's node will go.
		case stat.Version > question:
			err = fmt.Errorf("%w: %q is running in session %#x", ErrIDInUse, w.id, uint64(stat.EphemeralOwner))
		case !isAsked(stat):
			_, err = session.Set(ctx, path, data, stat.Version)
		}
		if overtaken(err) { // Someone else has written, so the watch has fired.
			err = nil
		}
		return []*client.Watch{watch}, err
	})
	return node, err
}

// tend keeps want as the data of the worker's node, and answers each newcomer that asks after
// it, until ctx ends.
func tend(ctx context.Context, session *client.Session, node *client.Node, want []byte) error {
	return unlessEnded(ctx, recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
		data, stat, watch, err := session.GetW(ctx, node.Path())
		switch {
		case errors.Is(err, client.ErrNoNode), err == nil && stat.Czxid != node.Czxid():
			err = client.ErrNodeDeleted
		case err == nil && (isAsked(stat) || !bytes.Equal(data, want)):
			// Someone else has written, so the watch has fired.
			if _, err = session.Set(ctx, node.Path(), want, stat.Version); overtaken(err) {
				err = nil
			}
		}
		return []*client.Watch{watch}, err
	}))
}

func (w *Worker) nodeData(stopping bool) []byte {
	return encode(member{GraceMillis: w.grace.Milliseconds(), Stopping: stopping})
}
