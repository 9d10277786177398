package shard

import (
	"cmp"
	"context"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
)

// Drain moves a worker's shards to the others at once, whatever its grace period, and keeps them away
// until [Undrain]. It does not wait for the moves. That holds through restarts of any worker, and the worker
// need not be running. If all workers are drained, nobody works on the shards.
//
// Drain is applied exactly once, so it never undoes a later Undrain. If no worker has ever run at path,
// the error matches [client.ErrNoNode].
func Drain(ctx context.Context, c *client.Client, path, id string) error {
	l := layout(path)
	err := l.steer(ctx, c, id, client.CreateOp(l.drain(id), nil))
	return l.fail("drain a worker of", errs.Ignore(err, client.ErrNodeExists))
}

// Undrain lets a worker have shards again. It does nothing if the worker is not drained.
func Undrain(ctx context.Context, c *client.Client, path, id string) error {
	l := layout(path)
	return l.fail("undrain a worker of", l.steer(ctx, c, id, client.DeleteOp(l.drain(id), client.AnyVersion)))
}

// steer applies one step, if there are shards at all. A node that is gone already is no error.
func (l layout) steer(ctx context.Context, c *client.Client, id string, step client.Op) error {
	if err := cmp.Or(client.ValidatePath(string(l)), validateID(id)); err != nil {
		return err
	}
	exists, _, err := calls.ExistsNow(ctx, c, l.workers())
	if err != nil {
		return err
	}
	if !exists {
		return client.ErrNoNode
	}
	return errs.Ignore(calls.CommitOnce(ctx, c, step), client.ErrNoNode)
}

func (l layout) fail(op string, err error) error {
	if err == nil {
		return nil
	}
	return &client.Error{Op: op, Path: string(l), Err: err}
}

// Leave ends this worker's Run with [ErrLeft], and gives its shards to the others with no grace period. Call
// it in place of a plain shutdown when the worker will not come back, as when you scale down. It also works
// after Run has returned.
//
// Leave does not wait for the functions to return, as Run does. It leaves no mark behind, so a new Worker
// can have the same ID. If another process has that ID already, Leave changes nothing there, and fails
// with [ErrIDInUse].
func (w *Worker) Leave(ctx context.Context) error {
	w.leave(ErrLeft)
	err := cmp.Or(client.ValidatePath(string(w.layout)), validateID(w.id))
	if err == nil {
		err = w.awaitAbsence(ctx)
	}
	if err == nil { // The grace period is in the assignment.
		err = w.layout.steer(ctx, w.client, w.id, client.DeleteOp(w.layout.assignment(w.id), client.AnyVersion))
	}
	return w.layout.fail("leave the shards of", errs.Ignore(err, client.ErrNoNode))
}

// awaitAbsence waits until the assigner would give the worker no new assignment.
func (w *Worker) awaitAbsence(ctx context.Context) error {
	return recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
		data, stat, watch, err := w.client.GetW(ctx, w.layout.worker(w.id))
		if err == nil && stat.EphemeralOwner != w.session.Load() {
			err = ErrIDInUse
		}
		if err != nil || decodeMember(data).Stopping {
			watch.Stop()
			return nil, errs.Ignore(err, client.ErrNoNode)
		}
		return []*client.Watch{watch}, nil
	})
}
