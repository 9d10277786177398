// Package barrier makes processes wait for a signal, or for each other.
//
// A [Barrier] holds waiters back until someone removes it. A [Double] lets n
// members start a round of work together, and end it together.
package barrier

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/anchor"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
)

// A Barrier is closed while its znode exists, as Curator's DistributedBarrier
// is. It outlives the process that set it. It is safe for concurrent use.
type Barrier struct {
	client *client.Client
	path   string
}

// New returns the barrier at path. It does no I/O.
func New(c *client.Client, path string) *Barrier { return &Barrier{c, path} }

// Set closes the barrier until Remove, also if its znode is already there as
// another path's parent. It never undoes a later Remove, even if a reply is lost.
func (b *Barrier) Set(ctx context.Context) error {
	return fail("set barrier", b.path, b.change(ctx, b.stepsToClose))
}

// Remove opens the barrier, unless it is open. It never undoes a later Set, even
// if a reply is lost. While another path is under the barrier's, it fails with
// [client.ErrNotEmpty] and changes nothing.
func (b *Barrier) Remove(ctx context.Context) error {
	return fail("remove barrier", b.path, b.change(ctx, b.stepsToOpen))
}

// Wait returns once the barrier is open, or has been at any time since Wait first
// saw it closed. From that sight on it waits through any outage.
func (b *Barrier) Wait(ctx context.Context) (err error) {
	stopwatch := recipes.StartWait(b.client, client.RecipeBarrier, b.path)
	defer func() { stopwatch.EndWait(ctx, err) }()
	if err := b.catchUp(ctx); err != nil {
		return fail("wait at barrier", b.path, err)
	}
	var closing int64 // the czxid, which tells one closing from the next
	return fail("wait at barrier", b.path, recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
		_, stat, watch, err := b.client.GetW(ctx, b.path)
		if err != nil || closing != 0 && closing != stat.Czxid {
			watch.Stop()
			return nil, errs.Ignore(err, client.ErrNoNode)
		}
		closing = stat.Czxid
		return []*client.Watch{watch}, nil
	}))
}

// IsSet reports whether the barrier is closed, and so whether Wait would wait.
func (b *Barrier) IsSet(ctx context.Context) (closed bool, err error) {
	if err = b.catchUp(ctx); err == nil {
		closed, _, err = b.client.Exists(ctx, b.path)
	}
	return closed, fail("look at barrier", b.path, err)
}

// catchUp keeps a server that lags from hiding another client's change.
func (b *Barrier) catchUp(ctx context.Context) error {
	if b.path == "/" {
		return fmt.Errorf("%w: the root cannot be a barrier", client.ErrInvalidPath)
	}
	return b.client.CatchUp(ctx, b.path)
}

// mark is the data of a znode that Set has created, which is thus no container.
const mark = "barrier"

// stepsToClose anchors a znode that may be a container. It spares the others,
// since Curator cannot remove a barrier that has a child.
func (b *Barrier) stepsToClose(ctx context.Context) ([]client.Op, error) {
	create := []client.Op{client.CreateOp(b.path, []byte(mark))}
	exists, stat, err := b.client.Exists(ctx, b.path)
	switch {
	case err != nil:
		return nil, err
	case !exists:
		return create, nil
	case stat.DataLength > 0 && stat.ChildVersion == 0: // it was not made as a parent, as those are empty
		return nil, nil
	}
	data, _, err := b.client.Get(ctx, b.path)
	var children []string
	if err == nil {
		children, _, err = b.client.Children(ctx, b.path)
	}
	switch {
	case errors.Is(err, client.ErrNoNode):
		return create, nil
	case err != nil, string(data) == mark, slices.ContainsFunc(children, anchor.Is):
		return nil, err
	}
	return []client.Op{anchor.Op(b.path)}, nil
}

// stepsToOpen deletes the anchors only together with the znode, so that a
// refusal leaves it anchored.
func (b *Barrier) stepsToOpen(ctx context.Context) (ops []client.Op, err error) {
	exists, stat, err := b.client.Exists(ctx, b.path)
	var children []string
	if stat.NumChildren > 0 {
		children, _, err = b.client.Children(ctx, b.path)
	}
	if err != nil || !exists {
		return nil, errs.Ignore(err, client.ErrNoNode)
	}
	for _, name := range children {
		if !anchor.Is(name) {
			return nil, fmt.Errorf("%w: %q is under it", client.ErrNotEmpty, name)
		}
		ops = append(ops, client.DeleteOp(path.Join(b.path, name), client.AnyVersion))
	}
	return append(ops, client.DeleteOp(b.path, client.AnyVersion)), nil
}

// change applies the steps of plan once. There are none if the barrier is in the
// wanted state.
func (b *Barrier) change(ctx context.Context, plan func(context.Context) ([]client.Op, error)) error {
	if err := b.catchUp(ctx); err != nil {
		return err
	}
	var doubt error
	for {
		ops, err := plan(ctx)
		if err == nil && len(ops) == 0 {
			return nil
		}
		if err != nil || doubt != nil {
			return errors.Join(doubt, err)
		}
		switch err := b.applyOnce(ctx, ops); {
		case outdated(err):
		case !errors.Is(err, client.ErrSessionExpired):
			return err
		case errors.Is(err, client.ErrOutcomeUnknown): // the token went with the session
			doubt, ctx = err, retry.WithoutLimits(ctx)
		}
	}
}

// outdated reports whether a step after the token's was refused because another
// client, or the reaper, has changed the znode since it was read.
func outdated(err error) bool {
	var refusal *client.MultiError
	return errors.As(err, &refusal) && refusal.Index > 0 && errs.IsAny(err, client.ErrNodeExists, client.ErrNoNode, client.ErrNotEmpty)
}

// applyOnce spends a token in the same transaction as ops, so a repeat finds the
// token gone and changes nothing. The barrier's own state cannot show whether ops
// were applied, since someone may have changed it back.
func (b *Barrier) applyOnce(ctx context.Context, ops []client.Op) error {
	session, err := b.client.Session(ctx)
	if err != nil {
		return err
	}
	token, err := session.CreateNode(ctx, path.Join(path.Dir(b.path), "_barrier-"+rand.Text()), nil)
	if err != nil {
		return err
	}
	defer token.Abandon()
	attempts := 0
	err = insist(ctx, b.client, func(ctx context.Context) error {
		attempts++
		_, err := session.Multi(ctx, append([]client.Op{client.DeleteOp(token.Path(), client.AnyVersion)}, ops...)...)
		return err
	})
	if refusal := new(client.MultiError); attempts > 1 && errors.As(err, &refusal) && refusal.Index == 0 {
		return errs.Ignore(err, client.ErrNoNode) // an earlier attempt has spent the token
	}
	return err
}
