package calls

import (
	"cmp"
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/owned"
	"github.com/zkdocent/docent/internal/prune"
	"github.com/zkdocent/docent/internal/session"
	"github.com/zkdocent/docent/internal/wire"
)

// ValidateCreate returns the error that creating the node would return for a bad path or too much
// data. It does no I/O.
func ValidateCreate(c *client.Client, path string, data []byte) error {
	return fail("create", path, validate(c, wire.Request{Op: wire.Create, Path: path, Data: data}))
}

func validate(c *client.Client, req wire.Request) error {
	if err := req.CheckPath(); err != nil {
		return err
	}
	return session.CallerOf(c).Config().CheckSize(req)
}

// Ensure creates a persistent node under container parents, unless the node exists. That is safe to
// repeat, so a lost reply is no error.
func Ensure(ctx context.Context, c *client.Client, path string, data []byte) error {
	req := wire.Request{Op: wire.Create, Path: path, Data: data, Parents: wire.ContainerParents}
	if err := validate(c, req); err != nil {
		return fail("create", path, err)
	}
	err := session.CallerOf(c).Resending().Do(ctx, func(l *session.Link) error {
		_, _, err := l.Conn.Create(ctx, req)
		return err
	})
	return fail("create", path, errs.Ignore(err, client.ErrNodeExists))
}

// Remove deletes a node at a valid path, unless it is gone. It repeats a delete whose reply is lost,
// so it must do no harm to delete a later node of the same name and version.
func Remove(ctx context.Context, c *client.Client, path string, version int32) error {
	req := wire.Request{Op: wire.Delete, Path: path, Version: version}
	_, err := session.CallerOf(c).Resending().Send(ctx, req)
	return fail("delete", path, errs.Ignore(err, client.ErrNoNode))
}

// DeleteAll deletes the nodes in order, many in a round trip, and tells onStep how many more it has
// dealt with. It returns those that have stayed because they have other children.
func DeleteAll(ctx context.Context, c *client.Client, paths []string, onStep func(int)) (notEmpty []string, _ error) {
	pruner := prune.Pruner{Caller: session.CallerOf(c), OnStep: onStep}
	return pruner.Delete(ctx, paths)
}

// CommitOnce applies plain steps with valid paths in one transaction and one round trip, and exactly
// once even if the reply is lost. If the first step creates a node that is not sequential, it also makes
// its parents, as containers. The error matches [client.ErrOutcomeUnknown] if the outcome could not be found out.
func CommitOnce(ctx context.Context, c *client.Client, ops ...client.Op) error {
	steps := make([]wire.Request, len(ops))
	for i, op := range ops {
		steps[i] = owned.Op(op).Request()
	}
	if !steps[0].Mode.Sequential() {
		steps[0].Parents = wire.ContainerParents
	}
	return owned.CommitOnce(ctx, session.CallerOf(c), steps)
}

// SetOrLook sets a node's data if the node is at that version, and returns its new stat. Otherwise the
// error matches [client.ErrBadVersion], and the stat is the one that the node has now, or zero if the
// client may not read it. Either takes one round trip.
func SetOrLook(ctx context.Context, c *client.Client, path string, data []byte, version int32) (client.Stat, error) {
	set := wire.Request{Op: wire.Set, Path: path, Data: data, Version: version}
	if err := validate(c, set); err != nil {
		return client.Stat{}, fail("set", path, err)
	}
	var stat wire.Stat
	err := session.CallerOf(c).Do(ctx, func(l *session.Link) error {
		sent := l.Conn.SendTogether(set, wire.Request{Op: wire.Exists, Path: path})
		written, setErr := sent[0].Wait(ctx)
		stat = written.Stat
		if !errors.Is(setErr, client.ErrBadVersion) {
			return setErr
		}
		seen, lookErr := sent[1].Wait(ctx)
		stat = seen.Stat
		return cmp.Or(errs.Ignore(lookErr, client.ErrNoAuth), setErr)
	})
	return client.Stat(stat), fail("set", path, err)
}
