package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
)

func (a *app) lockBreak() *cobra.Command {
	var (
		token int64
		yes   bool
	)
	cmd := a.command("break PATH", "Delete a holder's node, whether or not it has stopped working", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			if !yes && !hasMode(os.Stdin, os.ModeCharDevice) {
				return errUnconfirmed
			}
			return a.connected(ctx, func(ctx context.Context, c *client.Client) error {
				listing, cancel := a.limit(ctx)
				defer cancel()
				holders, err := holdersOf(listing, c, args[0], token)
				if err != nil {
					return err
				}
				if len(holders) > 1 {
					return usagef("%q has %d holders; choose one from \"lock show\" with --token", args[0], len(holders))
				}
				if !yes {
					if err := interruptible(ctx, func() error { return confirmBreak(holders) }); err != nil {
						return err
					}
				}
				deleting, cancel := a.limit(ctx)
				defer cancel()
				if err := deleteTicket(deleting, c, holders[0]); err != nil {
					return err
				}
				return printRows(a, holders)
			})
		})
	cmd.Flags().Int64Var(&token, "token", 0, "break only the hold with this token")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

var errUnconfirmed = usagef("breaking a lock needs an answer at a terminal, or --yes")

func confirmBreak(holders []contender) error {
	if err := writeTable(os.Stderr, holders); err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, "The next waiter will start at once, even if this holder is still at work. Break the lock? [y/N] ")
	answer, err := bufio.NewReader(io.LimitReader(os.Stdin, 256)).ReadString('\n')
	if err != nil {
		fmt.Fprintln(os.Stderr)
		return errUnconfirmed
	}
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return errors.New("the lock was left as it is")
	}
	return nil
}

// deleteTicket checks the token, since a name without a UUID can come again.
func deleteTicket(ctx context.Context, c *client.Client, holder contender) error {
	exists, stat, err := c.Exists(ctx, holder.Node)
	if err != nil {
		return err
	}
	if !exists || stat.Czxid != holder.Token {
		return exitf(exitNotFound, "the holder with token %d has gone, so nothing was deleted", holder.Token)
	}
	return c.Delete(ctx, holder.Node, client.AnyVersion)
}
