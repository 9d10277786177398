package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/syntax"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/rwlock"
)

func (a *app) lockCommand() *cobra.Command {
	return commandGroup("lock", "Run a command under a lock, or see to a lock that is stuck",
		a.lockRun(), a.lockList(), a.lockShow(), a.lockRevoke(), a.lockBreak())
}

func (a *app) lockRun() *cobra.Command {
	var (
		shared, readWrite bool
		label             string
	)
	r := &runner{app: a, obstacle: describeHolders}
	r.acquire = func(ctx context.Context, c *client.Client, path string) (*lock.Hold, error) {
		opts := []lock.Option{lock.WithLabel(label)}
		if r.wait.onlyTries() {
			opts = append(opts, lock.WithMaxWait(0))
		}
		acquire := lock.New(c, path, opts...).Acquire
		switch {
		case readWrite && shared:
			acquire = rwlock.New(c, path, opts...).Read().Acquire
		case readWrite:
			acquire = rwlock.New(c, path, opts...).Write().Acquire
		case shared:
			acquire = recipes.NewLine(c, path, recipes.Rule(znodes.SharedLock), opts...).Acquire
		case r.key.set: // the same mutex, but its znode goes with its last user
			acquire = lock.NewKeyed(c, syntax.Parent(path), r.key.key, opts...).Acquire
		}
		hold, err := acquire(ctx)
		if errors.Is(err, lock.ErrIncompatible) {
			err = fmt.Errorf("%w; use --rwlock on the path of a read-write lock, and not on that of a mutex", err)
		}
		return hold, err
	}
	cmd := r.command("Run a command while holding a lock, as flock(1) does")
	r.key.addTo(cmd)
	cmd.Flags().BoolVar(&shared, "shared", false, "hold together with other shared holders")
	cmd.Flags().BoolVar(&readWrite, "rwlock", false, "use the znodes of a read-write lock in place of a mutex's")
	cmd.Flags().StringVar(&label, "label", "", "a `text` for \"lock show\" to print")
	return cmd
}

func (a *app) lockShow() *cobra.Command {
	var key lockKey
	cmd := a.command("show PATH", "List the holders and waiters of a mutex, read-write lock or semaphore", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			path := key.under(args[0])
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
				contenders, err := contendersOf(ctx, c, path)
				if err != nil {
					return err
				}
				if len(contenders) == 0 && !a.quiet {
					defer a.notef("no one holds %q: %s", path, a.explainVacancy(ctx, c, path))
				}
				return printRows(a, contenders)
			})
		})
	key.addTo(cmd)
	return cmd
}

func (a *app) lockRevoke() *cobra.Command {
	var (
		key   lockKey
		token int64
	)
	cmd := a.command("revoke PATH", "Ask the holders to let go, and list them", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
				holders, err := a.holdersToActOn(ctx, c, key.under(args[0]), token)
				if err != nil {
					return err
				}
				for i, holder := range holders {
					// One that has let go since the listing needs no asking.
					if err := lock.RevokeContender(ctx, c, holder.Node); err != nil && !errors.Is(err, client.ErrNoNode) {
						return err
					}
					holders[i].Revoked = true
				}
				defer a.notef("asked %s to let go; \"lock show\" tells whether that has happened", count(len(holders), "holder"))
				return printRows(a, holders)
			})
		})
	key.addTo(cmd)
	cmd.Flags().Int64Var(&token, "token", 0, "ask only the holder with this token")
	return cmd
}
