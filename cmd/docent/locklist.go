package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/syntax"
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
				if err == nil && hasPermits(tree) { // who holds them shows only beside the semaphore's gate
					tree, err = a.walk(ctx, c, syntax.Parent(root), 0)
				}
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
				gaps = append(tree.refusals(), gaps...)
				if len(locks)+len(gaps) == 0 {
					defer a.notef("no lock, semaphore or election is in use at or below %q", root)
				}
				return cmp.Or(printRows(a, locks), incomplete(gaps))
			})
		})
}

// summarize leaves out the sites that have been left meanwhile, and those with a ticket that
// it may not read. The gaps are the refusals that the walk has not met.
func (a *app) summarize(ctx context.Context, c *client.Client, sites []site) (locks []lockSummary, gaps []error, _ error) {
	var tickets []*znode
	for _, s := range sites {
		tickets = append(append(tickets, s.gate...), s.tickets...)
	}
	entries := make([]client.Entry, 0, len(tickets))
	if err := a.read(ctx, c, tickets, func(e client.Entry) { entries = append(entries, e) }); err != nil {
		return nil, nil, err
	}
	for _, s := range sites {
		nodes := slices.Concat(s.gate, s.tickets)
		own := entries[:len(nodes)]
		entries = entries[len(own):]
		if i := slices.IndexFunc(own, func(e client.Entry) bool { return e.Err != nil && !errors.Is(e.Err, client.ErrNoNode) }); i >= 0 {
			if nodes[i].err == nil { // else it is among the tree's refusals
				gaps = append(gaps, own[i].Err)
			}
			continue // that ticket may be the holder's
		}
		var found []znodes.Contender
		switch s.kind {
		case kindSemaphore:
			found = znodes.SemaphoreContenders(znodes.Permits.Contenders(own[len(s.gate):]), znodes.Mutex.Contenders(own[:len(s.gate)]), 0)
		case kindElection:
			found = znodes.Latch.Contenders(own)
		case kindSchedule:
			found = znodes.Schedule.Contenders(own)
		default:
			found = znodes.AnyLock.Contenders(own)
		}
		if len(found) > 0 {
			locks = append(locks, summaryOf(s, znodes.ContendersAs[lock.Contender](found)))
		}
	}
	return locks, gaps, nil
}
