package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/schedule"
)

type scheduleOrder func(ctx context.Context, c *client.Client, path string) error

func (a *app) scheduleOrder(name, summary string, give scheduleOrder) *cobra.Command {
	return a.command(name+" PATH", summary, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		return a.briefly(ctx, func(ctx context.Context, c *client.Client) error { return give(ctx, c, args[0]) })
	})
}

func (a *app) scheduleTrigger() *cobra.Command {
	var due time.Time
	var cmd *cobra.Command
	cmd = a.scheduleOrder("trigger", "Have the leader run the job now", func(ctx context.Context, c *client.Client, path string) error {
		if cmd.Flags().Changed("due") {
			return schedule.TriggerPeriod(ctx, c, path, due)
		}
		return schedule.Trigger(ctx, c, path)
	})
	cmd.Flags().TimeVar(&due, "due", time.Time{}, []string{time.RFC3339}, "repeat the period with this due `time`, such as 2027-01-02T06:00:00Z")
	return cmd
}

func (a *app) scheduleBreak() *cobra.Command {
	const deed = "removing a leader"
	var (
		token int64
		yes   bool
	)
	cmd := a.command("break PATH", "Delete the leader's node, whether or not its job has stopped", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			if !yes && !canAsk() {
				return unconfirmed(deed)
			}
			return a.connected(ctx, func(ctx context.Context, c *client.Client) error {
				leader, err := a.scheduleLeader(ctx, c, args[0], token)
				if err != nil {
					return err
				}
				if !yes {
					const question = "The next replica will lead at once, even if this one's job is still at work. Remove the leader?"
					if err := confirm(ctx, deed, tableOf([]scheduleLeader{leader})+question); err != nil {
						return err
					}
				}
				breaking, cancel := a.limit(ctx)
				defer cancel()
				if err := schedule.Break(breaking, c, args[0], leader.Token); err != nil {
					return err
				}
				return printDeleted(a, leader)
			})
		})
	cmd.Flags().Int64Var(&token, "token", 0, "remove the leader only if it has this token")
	addYes(cmd, &yes)
	return cmd
}

// scheduleLeader fails unless there is a leader with the token. Zero matches any.
func (a *app) scheduleLeader(ctx context.Context, c *client.Client, path string, token int64) (scheduleLeader, error) {
	ctx, cancel := a.limit(ctx)
	defer cancel()
	status, err := schedule.ReadStatus(ctx, c, path)
	switch l := status.Leader; {
	case err != nil:
		return scheduleLeader{}, err
	case l == nil:
		return scheduleLeader{}, exitf(exitNotFound, "no one leads %q", path)
	case token != 0 && l.Token != token:
		return scheduleLeader{}, exitf(exitNotFound, "the leader of %q does not have the token %d", path, token)
	default:
		return scheduleLeader{Host: l.Host, PID: l.PID, Token: l.Token}, nil
	}
}
