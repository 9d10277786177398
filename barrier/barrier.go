// Package barrier makes processes wait for a signal, or for each other.
//
// A [Barrier] holds waiters back until someone removes it. A [Double] lets n
// members start a round of work together, and end it together.
package barrier

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// A Barrier is closed while its znode exists, as Curator's DistributedBarrier
// is. It outlives the process that set it. It is safe for concurrent use.
//
// A quorum answers each call, so no server can show it an old state. Set, Remove and a Wait at an open
// barrier usually take one round trip each.
//
// If the reply to a Set or a Remove is lost, the client finds out whether it was applied. If the context
// or the session ends first, the error matches [client.ErrOutcomeUnknown]. So it can if the servers
// do not let the client create and delete nodes under /zookeeper.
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
	return fail("set barrier", b.path, b.change(ctx, createOp(b.path), stepsToClose))
}

// Remove opens the barrier, unless it is open. It never undoes a later Set, even
// if a reply is lost. While another path is under the barrier's, it fails with
// [client.ErrNotEmpty] and changes nothing.
func (b *Barrier) Remove(ctx context.Context) error {
	return fail("remove barrier", b.path, b.change(ctx, client.DeleteOp(b.path, client.AnyVersion), stepsToOpen))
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

// change brings the barrier into a state, once. It first tries the step that usually does that. If
// the servers refuse it, it reads the znode and follows the plan.
//
// The barrier's own state cannot show whether a step with a lost reply was applied, since someone may
// have changed it back. So the steps go through CommitOnce.
func (b *Barrier) change(ctx context.Context, usual client.Op, steps plan) error {
	if err := checkPath(b.path); err != nil {
		return err
	}
	ops := []client.Op{usual}
	for guessed := true; ; guessed = false {
		err := calls.CommitOnce(ctx, b.client, ops...)
		if errors.Is(err, client.ErrOutcomeUnknown) {
			return b.dismissDoubt(ctx, steps, err)
		}
		outdated := errs.IsAny(err, client.ErrNodeExists, client.ErrNoNode, client.ErrNotEmpty)
		mayBeNeedless := guessed && errors.Is(err, client.ErrNoAuth) // The barrier may be in that state already.
		if !outdated && !mayBeNeedless {
			return err
		}
		ops, err = steps(ctx, b.client, b.path)
		if err != nil || len(ops) == 0 {
			return err
		}
	}
}

// dismissDoubt returns nil if the barrier is in the wanted state, as the doubt does not matter then.
func (b *Barrier) dismissDoubt(ctx context.Context, steps plan, doubt error) error {
	left, err := steps(ctx, b.client.Patient(), b.path)
	if err == nil && len(left) == 0 {
		return nil
	}
	return doubt
}

func fail(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &client.Error{Op: op, Path: path, Err: err}
}
