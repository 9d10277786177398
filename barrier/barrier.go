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

	"github.com/zkdocent/docent/client"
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

// Set closes the barrier, unless it is closed. It never undoes a later Remove,
// even if a reply is lost.
func (b *Barrier) Set(ctx context.Context) error {
	return fail("set barrier", b.path, errs.Ignore(b.change(ctx, true, client.CreateOp(b.path, nil)), client.ErrNodeExists))
}

// Remove opens the barrier, unless it is open. It never undoes a later Set, even
// if a reply is lost. It fails with [client.ErrNotEmpty] if the znode has a child.
func (b *Barrier) Remove(ctx context.Context) error {
	return fail("remove barrier", b.path, b.change(ctx, false, client.DeleteOp(b.path, client.AnyVersion)))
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

// change applies op once, unless the barrier is in the wanted state.
func (b *Barrier) change(ctx context.Context, closed bool, op client.Op) error {
	if err := b.catchUp(ctx); err != nil {
		return err
	}
	var doubt error
	for {
		exists, _, err := b.client.Exists(ctx, b.path)
		if err == nil && exists == closed {
			return nil
		}
		if err != nil || doubt != nil {
			return errors.Join(doubt, err)
		}
		switch err := b.applyOnce(ctx, op); {
		case !errors.Is(err, client.ErrSessionExpired):
			return err
		case errors.Is(err, client.ErrOutcomeUnknown): // the token went with the session
			doubt, ctx = err, retry.WithoutLimits(ctx)
		}
	}
}

// applyOnce spends a token in the same transaction as op, so a repeat finds the
// token gone and changes nothing. The barrier's own state cannot show whether op
// was applied, since someone may have changed it back.
func (b *Barrier) applyOnce(ctx context.Context, op client.Op) error {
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
		_, err := session.Multi(ctx, client.DeleteOp(token.Path(), client.AnyVersion), op)
		return err
	})
	if refusal := new(client.MultiError); attempts == 1 && errors.As(err, &refusal) && refusal.Index == 0 {
		return err // someone else has deleted the token
	}
	return errs.Ignore(err, client.ErrNoNode) // the token is spent, or the barrier is already gone
}
