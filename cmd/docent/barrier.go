package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
)

func (a *app) barrierCommand() *cobra.Command {
	change := func(use, short string, call func(*barrier.Barrier, context.Context) error) *cobra.Command {
		return a.command(use, short, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error { return call(barrier.New(c, args[0]), ctx) })
		})
	}
	return commandGroup("barrier", "Hold processes back, and let them pass",
		change("set PATH", "Close the barrier", (*barrier.Barrier).Set),
		change("remove PATH", "Open the barrier", (*barrier.Barrier).Remove),
		a.barrierWait())
}

func (a *app) barrierWait() *cobra.Command {
	var wait waitLimit
	cmd := a.command("wait PATH", "Wait until the barrier is open", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		path := args[0]
		obstacle := func(context.Context) string { return fmt.Sprintf("the barrier %q to be removed", path) }
		return a.connected(ctx, func(ctx context.Context, c *client.Client) error {
			return a.await(ctx, wait, obstacle, func(ctx context.Context) error {
				if wait.onlyTries() {
					return tryBarrier(ctx, barrier.New(c, path))
				}
				return barrier.New(c, path).Wait(ctx)
			})
		})
	})
	wait.addTo(cmd)
	return cmd
}

func tryBarrier(ctx context.Context, b *barrier.Barrier) error {
	closed, err := b.IsSet(ctx)
	if closed {
		return errBarrierSet
	}
	return err
}

var errBarrierSet = errors.New("the barrier is set")
