package main

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
)

// These faults come from outside the network: from someone with a ZooKeeper shell.

// expire closes a member's session, if possible while it holds a fenced lock.
func expire(ctx context.Context, r *run, f fault) error {
	ctx, cancel := r.withTimeout(ctx, patience)
	defer cancel()
	victim := r.victim(f)
	if len(r.fences) == 0 {
		return victim.proxy.ExpireSessions(ctx)
	}
	fence := anyOf(r.fences)
	t := fence.pin(ctx, 2*r.timeout, func(m *member) bool { return m == victim })
	if err := victim.proxy.ExpireSessions(ctx); err != nil || t == nil {
		return err
	}
	r.note("holders deposed")
	for {
		if _, err := r.operator.Multi(ctx, logEntry{t.token, true}.op(fence.path)); !errors.Is(err, client.ErrOutcomeUnknown) {
			return err
		}
	}
}

// deleteTicket deletes the node of a fenced lock's holder, or of a waiter behind it.
func deleteTicket(waiter bool) func(context.Context, *run, fault) error {
	return func(ctx context.Context, r *run, _ fault) error {
		ctx, cancel := r.withTimeout(ctx, patience)
		defer cancel()
		giveUp := time.Now().Add(3 * r.timeout)
		for len(r.fences) > 0 && time.Now().Before(giveUp) && ctx.Err() == nil {
			fence := anyOf(r.fences)
			t := fence.pin(ctx, r.timeout/4, func(*member) bool { return true })
			if t == nil {
				continue
			}
			err := fence.strike(ctx, r.operator, t, waiter)
			if err == nil && !waiter {
				r.note("holders deposed")
				return nil // it stays pinned, since its hold must now end
			}
			t.unpin()
			if !errors.Is(err, client.ErrNoNode) && !errors.Is(err, client.ErrOutcomeUnknown) {
				return err
			}
		}
		return errMissed
	}
}

func (f *fence) strike(ctx context.Context, c *client.Client, t *tenure, waiter bool) error {
	if waiter {
		f.pause(ctx, lockPause) // for a line to form
	}
	line, err := readChildren(ctx, c, f.path)
	if err != nil {
		return err
	}
	if len(line) == 0 || line[0].Stat.Czxid != t.token || waiter && len(line) == 1 {
		return client.ErrNoNode
	}
	victim := line[0]
	if waiter {
		victim = anyOf(line[1:])
	}
	_, err = c.Multi(ctx, client.CheckOp(line[0].path, client.AnyVersion), client.DeleteOp(victim.path, client.AnyVersion),
		logEntry{victim.Stat.Czxid, true}.op(f.path))
	if err == nil && waiter {
		f.struck.Store(victim.Stat.Czxid, true)
	}
	return err
}

// deleteNodes deletes a node that matches each pattern, with all that is under it.
func deleteNodes(ctx context.Context, r *run, _ fault) error {
	ctx, cancel := r.withTimeout(ctx, patience)
	defer cancel()
	outcome := errMissed
	for _, pattern := range r.prey {
		dir, glob := path.Dir(pattern), path.Base(pattern)
		names, _, err := r.operator.Children(ctx, dir)
		names = slices.DeleteFunc(names, func(name string) bool {
			matches, _ := path.Match(glob, name)
			return !matches
		})
		if len(names) > 0 {
			if err = r.operator.DeleteTree(ctx, path.Join(dir, anyOf(names))); err == nil {
				outcome = nil
			}
		}
		if errs.Ignore(err, client.ErrNoNode, client.ErrOutcomeUnknown) != nil {
			return err
		}
	}
	return outcome
}
