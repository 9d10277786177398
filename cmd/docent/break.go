package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
)

func (a *app) lockBreak() *cobra.Command {
	const deed = "breaking a lock"
	var (
		key   lockKey
		token int64
		yes   bool
	)
	cmd := a.command("break PATH", "Delete a holder's node, whether or not it has stopped working", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			if !yes && !canAsk() {
				return unconfirmed(deed)
			}
			path := key.under(args[0])
			return a.connected(ctx, func(ctx context.Context, c *client.Client) error {
				listing, cancel := a.limit(ctx)
				defer cancel()
				holders, err := a.holdersToActOn(listing, c, path, token)
				if err != nil {
					return err
				}
				if len(holders) > 1 {
					return usagef("%q has %d holders; choose one from \"lock show\" with --token", path, len(holders))
				}
				if !yes {
					const question = "The next waiter will start at once, even if this holder is still at work. Break the lock?"
					if err := confirm(ctx, deed, tableOf(holders)+question); err != nil {
						return err
					}
				}
				if err := a.deleteShown(ctx, c, holders[0].Node, holders[0].Token); err != nil {
					return err
				}
				return printDeleted(a, holders[0])
			})
		})
	key.addTo(cmd)
	cmd.Flags().Int64Var(&token, "token", 0, "break only the hold with this token")
	addYes(cmd, &yes)
	return cmd
}

func (a *app) electBreak() *cobra.Command {
	const deed = "removing a leader"
	var (
		token int64
		yes   bool
	)
	cmd := a.command("break PATH", "Delete the leader's node, whether or not it has stopped working", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			if !yes && !canAsk() {
				return unconfirmed(deed)
			}
			path := args[0]
			return a.connected(ctx, func(ctx context.Context, c *client.Client) error {
				listing, cancel := a.limit(ctx)
				defer cancel()
				candidates, err := candidatesOf(listing, c, path)
				switch {
				case err != nil:
					return err
				case len(candidates) == 0:
					return exitf(exitNotFound, "no one leads %q: %s", path, a.explainVacancy(listing, c, path))
				case token != 0 && candidates[0].Token != token:
					return exitf(exitNotFound, "the leader of %q does not have the token %d", path, token)
				}
				if !yes {
					question := "The next candidate will lead at once, even if this leader is still at work. Remove the leader?"
					if len(candidates) == 1 {
						question = "No other candidate is waiting to take over. Remove the leader?"
					}
					if err := confirm(ctx, deed, tableOf(candidates[:min(2, len(candidates))])+question); err != nil {
						return err
					}
				}
				if err := a.deleteShown(ctx, c, candidates[0].Node, candidates[0].Token); err != nil {
					return err
				}
				return printDeleted(a, candidates[0])
			})
		})
	cmd.Flags().Int64Var(&token, "token", 0, "remove the leader only if it has this token")
	addYes(cmd, &yes)
	return cmd
}

// deleteShown checks the token, since a name without a UUID can come again.
func (a *app) deleteShown(ctx context.Context, c *client.Client, node string, token int64) error {
	ctx, cancel := a.limit(ctx)
	defer cancel()
	exists, stat, err := c.Exists(ctx, node)
	if err != nil {
		return err
	}
	if !exists || stat.Czxid != token {
		return exitf(exitNotFound, "the holder with token %d has gone, so nothing was deleted", token)
	}
	return c.Delete(ctx, node, client.AnyVersion)
}

// printDeleted adds a note, since the row alone reads as if nothing had happened.
func printDeleted[R row](a *app, holder R) error {
	defer a.notef("this holder's node has been deleted; stop its process if it still runs")
	return printRows(a, []R{holder})
}
