package main

import (
	"context"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/shard"
)

func (a *app) shardCommand() *cobra.Command {
	return commandGroup("shard", "See which worker owns which shard, and drain workers", a.shardShow(),
		a.shardOrder("drain", "Move a worker's shards away at once, until undrain", shard.Drain),
		a.shardOrder("undrain", "Let a drained worker have shards again", shard.Undrain))
}

func (a *app) shardOrder(name, summary string, give func(ctx context.Context, c *client.Client, path, id string) error) *cobra.Command {
	return a.command(name+" PATH ID", summary, cobra.ExactArgs(2), func(ctx context.Context, args []string) error {
		return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
			path, id := args[0], args[1]
			before, err := shard.Read(ctx, c, path)
			if err != nil {
				return err
			}
			if err := give(ctx, c, path, id); err != nil {
				return err
			}
			if !slices.Contains(before.Workers, id) && !slices.Contains(before.Drained, id) {
				a.notef("no worker %q has joined; \"shard show --workers\" lists those that have", id)
			}
			return nil
		})
	})
}

func (a *app) shardShow() *cobra.Command {
	var (
		key     string
		workers bool
		cmd     *cobra.Command
	)
	cmd = a.command("show PATH", "List the shards and their owners", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
				status, err := shard.Read(ctx, c, args[0])
				switch {
				case err != nil:
					return err
				case len(status.Shards) == 0:
					return exitf(exitNotFound, "there are no shards at %q", args[0])
				case workers:
					return printRows(a, sharesOf(status))
				case cmd.Flags().Changed("key"): // which may be empty
					p, _ := status.Locate(key)
					status.Shards = []shard.Placement{p}
				}
				if len(status.Drained) > 0 {
					defer a.notef("these workers are drained: %q", status.Drained)
				}
				placements := make([]placement, len(status.Shards))
				for i, p := range status.Shards {
					placements[i] = placement(p)
				}
				return printRows(a, placements)
			})
		})
	cmd.Flags().StringVar(&key, "key", "", "show only the shard of this `key`")
	cmd.Flags().BoolVar(&workers, "workers", false, "list the workers that have joined or are drained, and how many shards each owns")
	cmd.MarkFlagsMutuallyExclusive("key", "workers")
	return cmd
}

type placement struct {
	Index    int    `json:"shard"`
	Owner    string `json:"owner,omitempty"`
	Token    int64  `json:"token,omitempty"`
	Assignee string `json:"assignee,omitempty"`
	Failures int    `json:"failures,omitempty"`
	Error    string `json:"error,omitempty"`
}

func (placement) header() []string {
	return []string{"SHARD", "TOKEN", "OWNER", "ASSIGNEE", "FAILURES", "ERROR"}
}

func (p placement) cells() []string {
	return []string{strconv.Itoa(p.Index), unlessZero(p.Token), p.Owner, p.Assignee, unlessZero(p.Failures), p.Error}
}

type workerShare struct {
	ID      string `json:"id"`
	Shards  int    `json:"shards"`
	Drained bool   `json:"drained,omitempty"`
}

func (workerShare) header() []string { return []string{"SHARDS", "ID", "STATE"} }

func (s workerShare) cells() []string {
	state := ""
	if s.Drained {
		state = "drained"
	}
	return []string{strconv.Itoa(s.Shards), s.ID, state}
}

func sharesOf(status shard.Status) (shares []workerShare) {
	owned := make(map[string]int)
	for _, p := range status.Shards {
		owned[p.Owner]++
	}
	ids := slices.Concat(status.Workers, status.Drained)
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		shares = append(shares, workerShare{id, owned[id], slices.Contains(status.Drained, id)})
	}
	return shares
}
