package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/queue"
)

// A queueLayout has the flags that all users of a queue must agree on.
type queueLayout struct {
	lockPath           string
	priorities, delays bool
}

func (l *queueLayout) open(c *client.Client, path string) *queue.Queue {
	var opts []queue.Option
	if l.lockPath != "" {
		opts = append(opts, queue.WithLockPath(l.lockPath))
	}
	if l.priorities {
		opts = append(opts, queue.WithPriorities())
	}
	if l.delays {
		opts = append(opts, queue.WithDelays())
	}
	return queue.New(c, path, opts...)
}

func (a *app) queueCommand() *cobra.Command {
	layout := new(queueLayout)
	group := commandGroup("queue", "Put items into a queue, look at them, move them, and take them out",
		a.queuePut(layout), a.queueTake(layout), a.queuePeek(layout), a.queueMove(layout), a.queueLen(layout))
	flags := group.PersistentFlags()
	flags.StringVar(&layout.lockPath, "lock-path", "", "use the znodes of Curator's DistributedQueue, with claims under this `path`")
	flags.BoolVar(&layout.priorities, "priorities", false, "the queue has priorities; put gives priority 0")
	flags.BoolVar(&layout.delays, "delays", false, "the queue has due times; put makes items due at once")
	return group
}

func (a *app) queuePut(layout *queueLayout) *cobra.Command {
	return a.command("put PATH [ITEM...]", "Append the items, all or none, or else standard input as one item", cobra.MinimumNArgs(1),
		func(ctx context.Context, args []string) error {
			var items [][]byte
			for _, item := range args[1:] {
				items = append(items, []byte(item))
			}
			if items == nil {
				item, err := readInput("-")
				if err != nil {
					return err
				}
				if len(item) == 0 { // more likely a pipeline that failed than an item
					return exitf(exitBadData, "standard input is empty; for an empty item, pass an empty argument")
				}
				items = append(items, item)
			}
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
				return layout.open(c, args[0]).Put(ctx, items...)
			})
		})
}

func (a *app) queueTake(layout *queueLayout) *cobra.Command {
	var wait waitLimit
	cmd := a.command("take PATH", "Wait for an item, print it, and then remove it", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		obstacle := func(context.Context) string { return fmt.Sprintf("an item in %q", args[0]) }
		return a.connected(ctx, func(ctx context.Context, c *client.Client) error {
			q := layout.open(c, args[0])
			take := q.Take
			if wait.onlyTries() {
				take = q.TryTake
			}
			var item *queue.Item
			err := a.await(ctx, wait, obstacle, func(ctx context.Context) (err error) {
				item, err = take(ctx)
				return err
			})
			if err != nil {
				return err
			}
			return a.deliver(ctx, item)
		})
	})
	wait.addTo(cmd)
	return cmd
}

// deliver acknowledges the item only once it has been written.
func (a *app) deliver(ctx context.Context, item *queue.Item) error {
	defer item.Nack() //nolint:errcheck // the end of the session returns it too
	if err := interruptible(ctx, func() error { return a.printItem(item) }); err != nil {
		return fmt.Errorf("the item stays in the queue: %w", err)
	}
	ctx, cancel := a.limit(context.WithoutCancel(ctx))
	defer cancel()
	if err := item.Ack(ctx); err != nil {
		return fmt.Errorf("the item was written, but may be delivered again: %w", err)
	}
	return nil
}

func (a *app) printItem(item *queue.Item) (err error) {
	if a.json {
		err = a.printJSON(struct {
			ID       string `json:"id"`
			Attempts int    `json:"attempts"`
			payload
		}{item.ID, item.Attempts, payloadOf(item.Data)})
	} else {
		err = a.printBytes(item.Data)
	}
	if err != nil || hasMode(os.Stdout, os.ModeType) {
		return err
	}
	return os.Stdout.Sync() // the file is about to be the only copy
}

func (a *app) queueLen(layout *queueLayout) *cobra.Command {
	return a.command("len PATH", "Print the number of items, claimed ones included", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
				n, err := layout.open(c, args[0]).Len(ctx)
				if err != nil {
					return err
				}
				return a.printJSON(n)
			})
		})
}
