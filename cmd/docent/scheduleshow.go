package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/schedule"
)

type scheduleStatus struct {
	Spec        string           `json:"spec"`
	Next        time.Time        `json:"next"`
	LastSuccess time.Time        `json:"last_success,omitzero"`
	Last        schedule.Attempt `json:"last,omitzero"`
	Leader      scheduleLeader   `json:"leader,omitzero"`

	Skipped       schedule.Skips   `json:"skipped,omitzero"`
	Paused        time.Time        `json:"paused,omitzero"`
	Triggers      []time.Time      `json:"triggers,omitempty"`
	LastTriggered schedule.Attempt `json:"last_triggered,omitzero"`
}

type scheduleLeader struct {
	Host  string `json:"host"`
	PID   int    `json:"pid"`
	Token int64  `json:"token"`
}

func (scheduleLeader) header() []string { return []string{"TOKEN", "PID", "HOST"} }
func (l scheduleLeader) cells() []string {
	return []string{fmt.Sprint(l.Token), unlessZero(l.PID), l.Host}
}

// A field is a line of a result that is one thing, and no list.
type field [2]string

func (field) header() []string  { return []string{"FIELD", "VALUE"} }
func (f field) cells() []string { return f[:] }

func (s scheduleStatus) fields() []field {
	stamp := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.Format(time.RFC3339Nano)
	}
	var leader string
	if l := s.Leader; l.Token != 0 {
		leader = fmt.Sprintf("host %s, pid %d, token %d", l.Host, l.PID, l.Token)
	}
	usual := []field{
		{"spec", s.Spec}, {"leader", leader}, {"next due", stamp(s.Next)}, {"last success", stamp(s.LastSuccess)},
		{"last due", stamp(s.Last.Due)}, {"attempt", unlessZero(s.Last.Number)}, {"outcome", string(s.Last.Outcome)},
		{"started", stamp(s.Last.Started.Truncate(time.Millisecond))}, {"ended", stamp(s.Last.Ended.Truncate(time.Millisecond))},
		{"retry", stamp(s.Last.Retry.Truncate(time.Millisecond))}, {"error", s.Last.Error},
	}
	unusual := []field{
		{"skipped", unlessZero(s.Skipped.Count)}, {"last skipped", stamp(s.Skipped.Latest)},
		{"paused since", stamp(s.Paused.Truncate(time.Millisecond))}, {"triggers waiting", unlessZero(len(s.Triggers))},
		{"triggered due", stamp(s.LastTriggered.Due)}, {"triggered outcome", string(s.LastTriggered.Outcome)},
		{"triggered error", s.LastTriggered.Error},
	}
	return append(usual, slices.DeleteFunc(unusual, func(f field) bool { return f[1] == "" })...)
}

func (a *app) scheduleShow() *cobra.Command {
	return a.command("show PATH", "Show the last run and its outcome, the next due time, and the leader", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
				found, err := schedule.ReadStatus(ctx, c, args[0])
				if err != nil {
					return err
				}
				status := scheduleStatus{
					Spec: found.Spec, Next: found.Next, LastSuccess: found.LastSuccess, Last: found.Last,
					Skipped: found.Skipped, Paused: found.Paused, Triggers: found.Triggers, LastTriggered: found.LastTriggered,
				}
				if l := found.Leader; l != nil {
					status.Leader = scheduleLeader{Host: l.Host, PID: l.PID, Token: l.Token}
				}
				if a.json {
					return a.printJSON(status)
				}
				return writeTable(a.stdout, status.fields())
			})
		})
}
