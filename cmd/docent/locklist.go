package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/lock"
)

func (a *app) lockList() *cobra.Command {
	return a.command("list [PATH]", "List the locks, semaphores and elections that are in use below a path", cobra.MaximumNArgs(1),
		func(ctx context.Context, args []string) error {
			root := argumentOr(args, 0, "/")
			return a.connected(ctx, func(ctx context.Context, c *client.Client) error {
				catchingUp, cancel := a.limit(ctx)
				defer cancel()
				if err := c.CatchUp(catchingUp, root); err != nil {
					return err
				}
				tree, err := a.walk(ctx, c, root, 0)
				if errors.Is(err, client.ErrNoNode) { // a probe for "no locks" must not depend on the reaper
					looking, cancel := a.limit(ctx)
					defer cancel()
					defer a.notef("nothing is in use at %q: %s", root, explainAbsence(looking, c, root))
					return printRows[lockSummary](a, nil)
				} else if err != nil {
					return err
				}
				locks, gaps, err := a.summarize(ctx, c, sitesIn(tree))
				if err != nil {
					return err
				}
				if gaps = append(tree.refusals(), gaps...); len(locks)+len(gaps) == 0 {
					defer a.notef("no lock, semaphore or election is in use at or below %q", root)
				}
				return cmp.Or(printRows(a, locks), incomplete(gaps))
			})
		})
}

// summarize leaves out the sites that have been left meanwhile. It has a gap in place of
// each one that it may not read, or cannot understand.
func (a *app) summarize(ctx context.Context, c *client.Client, sites []site) (locks []lockSummary, gaps []error, _ error) {
	var tickets []*znode
	for _, s := range sites {
		tickets = append(tickets, s.tickets...)
	}
	entries := make([]client.Entry, 0, len(tickets))
	if err := a.read(ctx, c, tickets, func(e client.Entry) { entries = append(entries, e) }); err != nil {
		return nil, nil, err
	}
	semaphores, gaps, err := a.readSemaphores(ctx, c, sites)
	if err != nil {
		return nil, nil, err
	}
	for _, s := range sites {
		own := entries[:len(s.tickets)]
		entries = entries[len(own):]
		if i := slices.IndexFunc(own, func(e client.Entry) bool { return e.Err != nil && !errors.Is(e.Err, client.ErrNoNode) }); i >= 0 {
			gaps = append(gaps, own[i].Err) // that ticket may be the holder's
			continue
		}
		var found []lock.Contender
		switch {
		case len(own) == 0:
			found = semaphores[s.path]
		case s.kind == kindSemaphore:
			found = permitRule.Contenders(own)
		case s.kind == kindElection:
			found = latchRule.Contenders(own)
		default:
			found = lock.ContendersAmong(own)
		}
		if len(found) > 0 {
			locks = append(locks, summaryOf(s, found))
		}
	}
	return locks, gaps, nil
}

// readSemaphores asks about each one that has waiters, since who holds there takes several reads to tell.
func (a *app) readSemaphores(ctx context.Context, c *client.Client, sites []site) (_ map[string][]lock.Contender, gaps []error, _ error) {
	sites = slices.DeleteFunc(slices.Clone(sites), func(s site) bool { return len(s.tickets) > 0 })
	p := a.startProgress("reading semaphores", len(sites))
	defer p.stop()
	var mu sync.Mutex
	found := make(map[string][]lock.Contender)
	err := each(ctx, sites, func(ctx context.Context, s site) error {
		defer p.add(1)
		ctx, cancel := a.limit(ctx)
		defer cancel()
		contenders, err := lock.Contenders(ctx, c, s.path)
		mu.Lock()
		defer mu.Unlock()
		if status := statusOf(err); status == exitDenied || status == exitConflict {
			gaps, err = append(gaps, err), nil
		}
		found[s.path] = contenders
		return err
	})
	return found, gaps, err
}

// each overlaps the round trips of its calls, and stops at the first error.
func each[T any](ctx context.Context, items []T, call func(context.Context, T) error) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(128)
	for _, item := range items {
		calls.Go(func() error { return call(ctx, item) })
	}
	return calls.Wait()
}
