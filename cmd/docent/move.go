package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
)

func (a *app) queueMove(layout *queueLayout) *cobra.Command {
	var (
		ids        []string
		all        bool
		toLockPath string
	)
	cmd := a.command("move FROM TO", "Move items to another queue, as to replay dead letters", cobra.ExactArgs(2),
		func(ctx context.Context, args []string) error {
			if all == (len(ids) > 0) {
				return usagef("give either --id or --all")
			}
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) (err error) {
				toLayout := *layout
				toLayout.lockPath = toLockPath
				from, to := layout.open(c, args[0]), toLayout.open(c, args[1])
				var moved int
				if all {
					moved, err = from.MoveAll(ctx, to)
				} else {
					moved, err = from.Move(ctx, to, ids...)
				}
				if err != nil {
					return fmt.Errorf("moved %d, but: %w", moved, err)
				}
				return a.printJSON(moved)
			})
		})
	flags := cmd.Flags()
	flags.StringArrayVar(&ids, "id", nil, "move the item with this `ID`, which \"queue peek\" shows; can be repeated")
	flags.BoolVar(&all, "all", false, "move every item")
	flags.StringVar(&toLockPath, "to-lock-path", "", "TO has the znodes of Curator's DistributedQueue, with claims under this `path`")
	return cmd
}
