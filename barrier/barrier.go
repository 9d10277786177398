// Package barrier makes processes wait for a signal, or for each other.
//
// A [Barrier] holds waiters back until someone removes it. A [Double] lets n
// members start a round of work together, and end it together.
package barrier

import (
	"context"
	"errors"
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// A Barrier is closed while its znode exists, as Curator's DistributedBarrier
// is. It outlives the process that set it. It is safe for concurrent use.
//
// Each call first catches up with the ensemble, so no server can show it an old state. Wait passes
// an open barrier in one round trip.
//
// Set and Remove take four round trips. They briefly create a receipt beside the barrier, and so
// need permission to create and delete in its parent. If the context or the session ends before the
// outcome is known, the error matches [client.ErrOutcomeUnknown].
type Barrier struct {
	client *client.Client
	path   string
}

// New returns the barrier at path. It does no I/O.
func New(c *client.Client, path string) *Barrier { return &Barrier{c, path} }

// Set closes the barrier until Remove, also if its znode is already there as
// another path's parent. It never undoes a later Remove, even if a reply is lost.
//
// It leaves an existing znode as it is if that has the data "barrier", or has other data and has
// never had a child, as Curator's barrier does. Any other znode might be a container, which the
// server would delete. Set gives it a child that stays, which needs permission to read the znode
// and to create in it. Java and kazoo cannot remove such a barrier.
func (b *Barrier) Set(ctx context.Context) error {
	return fail("set barrier", b.path, b.change(ctx, stepsToClose))
}

// Remove opens the barrier, unless it is open. It never undoes a later Set, even
// if a reply is lost. While another path is under the barrier's, it fails with
// [client.ErrNotEmpty] and changes nothing.
func (b *Barrier) Remove(ctx context.Context) error {
	return fail("remove barrier", b.path, b.change(ctx, stepsToOpen))
}

// Wait returns once the barrier is open, or has been at any time since Wait first
// saw it closed. From that sight on it waits through any outage.
func (b *Barrier) Wait(ctx context.Context) (err error) {
	stopwatch := hold.StartWait(b.client, client.RecipeBarrier, b.path)
	defer func() { stopwatch.EndWait(ctx, err) }()
	closed, closing, err := look(ctx, b.client, b.path) // The czxid tells one closing from the next.
	if !closed {
		return fail("wait at barrier", b.path, err)
	}
	return fail("wait at barrier", b.path, recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
		_, stat, watch, err := b.client.Patient().GetW(ctx, b.path)
		if err != nil || stat.Czxid != closing.Czxid {
			watch.Stop()
			return nil, errs.Ignore(err, client.ErrNoNode)
		}
		return []*client.Watch{watch}, nil
	}))
}

// IsSet reports whether the barrier is closed, and so whether Wait would wait.
func (b *Barrier) IsSet(ctx context.Context) (closed bool, err error) {
	closed, _, err = look(ctx, b.client, b.path)
	return closed, fail("look at barrier", b.path, err)
}

// change applies the steps of a plan, once.
func (b *Barrier) change(ctx context.Context, steps plan) error {
	for {
		ops, err := steps(ctx, b.client, b.path)
		if err != nil || len(ops) == 0 {
			return err
		}
		// The barrier's own state cannot show whether ops were applied, since someone
		// may have changed it back. A receipt can.
		err = b.client.UseReceipt(ctx, path.Dir(b.path), func(r *client.Receipt) error {
			calls.Discard(r) // The parent may be a barrier too, which a child would keep closed.
			_, err := b.client.Multi(ctx, append(ops, r.Op())...)
			return err
		}, client.WithContainerParents())

		switch {
		case errors.Is(err, client.ErrOutcomeUnknown): // The doubt does not matter if nothing is left to do.
			if left, lookErr := steps(ctx, b.client.Patient(), b.path); lookErr == nil && len(left) == 0 {
				return nil
			}
			return err
		case !errs.IsAny(err, client.ErrNodeExists, client.ErrNoNode, client.ErrNotEmpty):
			// Those three mean that the znode has changed since it was read.
			return err
		}
	}
}

func fail(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &client.Error{Op: op, Path: path, Err: err}
}
