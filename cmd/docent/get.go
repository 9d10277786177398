package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
)

func (a *app) getCommand() *cobra.Command {
	return a.command("get PATH", "Print a znode's data", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
			data, stat, err := c.Get(ctx, args[0])
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(struct {
					Version int32 `json:"version"`
					payload
				}{stat.Version, payloadOf(data)})
			}
			return a.printBytes(data)
		})
	})
}
