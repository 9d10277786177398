package recipes

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/retry"
)

// Lines grants one hold on several paths, or on none. It goes through their
// lines in sorted order, so that callers cannot wait for each other in a circle.
// It keeps no state of its own, and is safe for concurrent use.
type Lines struct {
	lines   []*Line
	name    string // for errors
	invalid error
	opts    []Option
}

// NewLines does no I/O. A list that is empty, repeats a path or has one under
// another shows in the first call, as [client.ErrBadArguments].
func NewLines(c *client.Client, paths []string, rule Rule, opts ...Option) *Lines {
	paths = slices.Sorted(slices.Values(paths))
	ls := &Lines{name: strings.Join(paths, ", "), invalid: checkApart(paths), opts: slices.Clone(opts)}
	for _, p := range paths {
		ls.lines = append(ls.lines, NewLine(c, p, rule))
	}
	return ls
}

// checkApart needs sorted paths, in which an ancestor comes first.
func checkApart(paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("%w: the list of paths is empty", client.ErrBadArguments)
	}
	seen := make(map[string]bool, len(paths))
	for _, p := range paths {
		if err := client.ValidatePath(p); err != nil {
			return err
		}
		if seen[p] {
			return fmt.Errorf("%w: %q is listed twice", client.ErrBadArguments, p)
		}
		for dir := p; dir != "/"; {
			if dir = path.Dir(dir); seen[dir] {
				return fmt.Errorf("%w: %q is under %q", client.ErrBadArguments, p, dir)
			}
		}
		seen[p] = true
	}
	return nil
}

// Acquire is [Line.Acquire] for all the paths. If it loses one while it waits
// for another, it gives up the rest and starts again.
//
// It re-enters the paths that ctx owns, and does not wait for a path that sorts
// before one of those: if that is taken, the error is [ErrOutOfOrder].
func (ls *Lines) Acquire(ctx context.Context) (*Hold, error) { return ls.acquire(ctx, ls.opts, true) }

// TryAcquire is Acquire, but fails with [ErrHeld] if anyone is ahead on any path.
func (ls *Lines) TryAcquire(ctx context.Context) (*Hold, error) {
	return ls.acquire(ctx, ls.opts, false)
}

// Do acquires, and calls [Hold.Run]. Its options override those of ls.
func (ls *Lines) Do(ctx context.Context, fn func(context.Context) error, opts ...Option) error {
	opts = slices.Concat(ls.opts, opts)
	return Do(ctx, func(ctx context.Context) (*Hold, error) { return ls.acquire(ctx, opts, true) }, fn, opts...)
}

// HoldFrom returns the innermost unreleased hold on all the paths that ctx
// descends from, or nil.
func (ls *Lines) HoldFrom(ctx context.Context) *Hold {
	for h := range innermost(ctx).outward {
		missing := func(l *Line) bool { return !slices.ContainsFunc(h.shares, l.satisfies) }
		if ls.invalid == nil && !slices.ContainsFunc(ls.lines, missing) {
			return h
		}
	}
	return nil
}

// Contenders returns those of each path in turn, in sorted order.
func (ls *Lines) Contenders(ctx context.Context) (all []Contender, _ error) {
	if ls.invalid != nil {
		return nil, &client.Error{Op: "list contenders of", Path: ls.name, Err: ls.invalid}
	}
	for _, l := range ls.lines {
		contenders, err := l.Contenders(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, contenders...)
	}
	return all, nil
}

func (ls *Lines) acquire(ctx context.Context, opts []Option, wait bool) (*Hold, error) {
	if ls.invalid != nil {
		return nil, &client.Error{Op: "acquire", Path: ls.name, Err: ls.invalid}
	}
	options := Options{}.With(opts...)
	ctx, cancel := options.BoundWait(ctx)
	defer cancel()
	stopwatch := ls.startWait(ctx)
	h, err := ls.contend(ctx, options.TicketData(), wait && options.Waits())
	stopwatch.EndWait(ctx, err)
	stopwatch.Follow(h)
	return h, err
}

// startWait times nothing if ctx re-enters every path.
func (ls *Lines) startWait(ctx context.Context) Stopwatch {
	for _, l := range ls.lines {
		if l.client.HasHook() && l.HoldFrom(ctx) == nil {
			return StartWait(l.client, l.rule.Recipe, ls.name)
		}
	}
	return Stopwatch{}
}

func (ls *Lines) contend(ctx context.Context, data []byte, wait bool) (*Hold, error) {
	for calls := ctx; ; {
		shares, err := ls.gather(calls, data, wait)
		if err != nil {
			_ = leaveAll(shares) // nothing ran under them
		} else if h, lost := newHold(ctx, shares...); lost != nil {
			err = &client.Error{Op: "acquire", Path: ls.name, Err: lost}
		} else {
			return h, nil
		}
		if !CanRejoin(ctx, err) {
			return nil, err
		}
		if wait {
			calls = retry.WithoutLimits(ctx)
		}
	}
}

// gather returns the shares that it has got, also beside an error.
func (ls *Lines) gather(ctx context.Context, data []byte, wait bool) (shares []share, _ error) {
	var lastOwned string
	for _, l := range ls.lines {
		if l.HoldFrom(ctx) != nil {
			lastOwned = l.path
		}
	}
	intact, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	calls := intact
	for _, l := range ls.lines {
		inOrder := l.path >= lastOwned
		s, err := l.share(calls, data, wait && inOrder)
		if err == nil {
			shares = append(shares, s)
			defer s.node.OnLoss(lose)()
			if wait {
				calls = retry.WithoutLimits(intact)
			}
			continue
		}
		if intact.Err() != nil && ctx.Err() == nil {
			err = context.Cause(intact)
		} else if wait && errors.Is(err, ErrHeld) {
			err = fmt.Errorf("%w, and the caller holds %q: %w", err, lastOwned, ErrOutOfOrder)
		}
		return shares, &client.Error{Op: "acquire", Path: l.path, Err: err}
	}
	return shares, nil
}

// share acquires a part of a larger hold.
func (l *Line) share(ctx context.Context, data []byte, wait bool) (share, error) {
	h, err := l.reenter(ctx)
	if h == nil && err == nil {
		h, err = l.contend(ctx, data, wait)
	}
	if err != nil {
		return share{}, err
	}
	defer h.Release()
	if !h.shares[0].enter() { // lost, and dropped since
		return share{}, h.Err()
	}
	return h.shares[0], nil
}
