package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/recipes"
)

func (a *app) electCommand() *cobra.Command {
	return commandGroup("elect", "Run a command as the leader, see who leads, or remove a stuck leader",
		a.electRun(), a.electShow(), a.electBreak())
}

func (a *app) electRun() *cobra.Command {
	var (
		id       string
		selector bool
	)
	host, _ := os.Hostname() // a nameless host can still lead
	name := func() string { return cmp.Or(id, fmt.Sprintf("%s:%d", host, os.Getpid())) }
	open := func(c *client.Client, path string) *election.Election {
		if selector {
			return election.New(c, path, name(), election.WithSelectorLayout())
		}
		return election.New(c, path, name())
	}
	r := &runner{app: a}
	r.acquire = func(ctx context.Context, c *client.Client, path string) (*election.Hold, error) {
		if r.wait.onlyTries() {
			return open(c, path).TryCampaign(ctx)
		}
		return open(c, path).Campaign(ctx)
	}
	r.obstacle = func(ctx context.Context, c *client.Client, path string) string {
		if leader, err := open(c, path).Leader(ctx); err == nil {
			return fmt.Sprintf("%q, led by %.200q", path, leader)
		}
		return strconv.Quote(path)
	}
	cmd := r.command("Wait to be elected, and run a command for one term")
	cmd.Flags().StringVar(&id, "id", "", "the `text` that others see, such as an address (default host:pid)")
	cmd.Flags().BoolVar(&selector, "selector", false, "use the znodes of Curator's LeaderSelector in place of LeaderLatch's")
	return cmd
}

type candidate struct {
	Leads bool    `json:"leads"`
	Token int64   `json:"token"`
	ID    string  `json:"id"`
	Age   float64 `json:"age_seconds"`
	Node  string  `json:"node"`
}

func (candidate) header() []string { return []string{"STATE", "TOKEN", "ID"} }

func (c candidate) cells() []string {
	state := "waits"
	if c.Leads {
		state = "leads"
	}
	return []string{state, fmt.Sprint(c.Token), c.ID}
}

// candidatesOf reads whichever layout is at the path.
func candidatesOf(ctx context.Context, c *client.Client, path string) ([]candidate, error) {
	found, err := recipes.NewLine(c, path, recipes.Rule(znodes.Latch)).Contenders(ctx)
	if errors.Is(err, election.ErrIncompatible) {
		found, err = recipes.NewLine(c, path, recipes.Rule(znodes.Selector)).Contenders(ctx)
	}
	candidates := make([]candidate, len(found))
	for i, f := range found {
		candidates[i] = candidate{Leads: i == 0, Token: f.Token, Age: contenderOf(f).Age, Node: f.Path}
		if !f.Overwritten {
			candidates[i].ID = string(f.Data)
		}
	}
	return candidates, adviseOn(ctx, c, path, err)
}

func (a *app) electShow() *cobra.Command {
	return a.command("show PATH", "List the leader and its successors", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
				candidates, err := candidatesOf(ctx, c, args[0])
				if err != nil {
					return err
				}
				if len(candidates) == 0 && !a.quiet {
					defer a.notef("no one leads %q: %s", args[0], a.explainVacancy(ctx, c, args[0]))
				}
				return printRows(a, candidates)
			})
		})
}
