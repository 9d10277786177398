package main

import (
	"context"
	"fmt"
	"os/signal"
	"slices"
	"time"
	_ "time/tzdata" // so that --zone works in a container that has no zones

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/schedule"
)

func (a *app) scheduleCommand() *cobra.Command {
	return commandGroup("schedule", "Run a command once in each period, see how it has gone, and steer it",
		a.scheduleRun(), a.scheduleShow(), a.scheduleTrigger(), a.scheduleBreak(),
		a.scheduleOrder("pause", "Start no more periods until resume", schedule.Pause),
		a.scheduleOrder("resume", "End a pause", schedule.Resume),
		a.scheduleOrder("skip", "Give up the period that is failing", schedule.Skip))
}

// A scheduler is "schedule run".
type scheduler struct {
	*app
	every, jitter     time.Duration
	cron, zone        string
	catchUp, attempts int
	passAuth          bool
	given             func(flag string) bool
}

func (a *app) scheduleRun() *cobra.Command {
	s := &scheduler{app: a}
	cmd := a.command("run [flags] PATH -- COMMAND [ARGUMENT...]", "Run a command once in each period, on one of several machines", pathAndCommand, s.run)
	flags := cmd.Flags()
	flags.DurationVar(&s.every, "every", 0, "the period, such as 15m, aligned to the Unix epoch")
	flags.StringVar(&s.cron, "cron", "", "a crontab `expression` of five fields, in place of --every")
	flags.StringVar(&s.zone, "zone", "UTC", "the time `zone` of --cron, such as Europe/Berlin")
	flags.IntVar(&s.catchUp, "catch-up", 1, "how many of the latest waiting periods to run; the rest are skipped")
	flags.DurationVar(&s.jitter, "jitter", 0, "delay each start by a random time below this")
	flags.IntVar(&s.attempts, "attempts", 0, "give a period up when this attempt fails (default: no limit)")
	addPassAuth(cmd, &s.passAuth)
	s.given = flags.Changed
	return cmd
}

func (s *scheduler) spec() (none schedule.Spec, _ error) {
	switch {
	case s.given("every") == s.given("cron"):
		return none, usagef("give either --every or --cron")
	case s.given("every") && s.given("zone"):
		return none, usagef("--zone applies only to --cron")
	case s.given("every"):
		spec := schedule.Every(s.every)
		return spec, spec.Err()
	}
	zone, err := time.LoadLocation(s.zone)
	if err != nil {
		return none, usagef("--zone: %v", err)
	}
	spec := schedule.Cron(s.cron, zone)
	return spec, spec.Err()
}

func (s *scheduler) options() ([]schedule.Option, error) {
	limits := []retry.Option{retry.WithMaxDelay(time.Minute)}
	switch {
	case s.catchUp < 0:
		return nil, usagef("--catch-up must be 0 or more")
	case s.jitter < 0:
		return nil, usagef("--jitter must not be negative")
	case s.attempts > 0:
		limits = append(limits, retry.WithMaxRetries(s.attempts-1))
	case s.given("attempts"):
		return nil, usagef("--attempts must be 1 or more")
	}
	return []schedule.Option{
		schedule.WithCatchUp(s.catchUp), schedule.WithRetry(retry.Exponential(time.Second, limits...)),
		schedule.WithJitter(s.jitter),
	}, nil
}

func (s *scheduler) run(ctx context.Context, args []string) error {
	path := args[0]
	spec, err := s.spec()
	if err != nil {
		return err
	}
	opts, err := s.options()
	if err != nil {
		return err
	}
	job, err := s.prepare(args[1:], s.passAuth)
	if err != nil {
		return err
	}
	// A signal that comes too late to keep a command from starting is kept for it.
	job.Signals = notifyInterrupts()
	defer func() { signal.Stop(job.Signals) }()

	return untilSignal(s.connected(ctx, func(ctx context.Context, c *client.Client) error {
		replica := schedule.New(c, path, spec, opts...)
		return replica.Run(ctx, func(ctx context.Context, r schedule.Run) error {
			due, attempt := r.Due.Format(time.RFC3339Nano), job
			attempt.Env = slices.Concat(job.Env, []string{"DOCENT_DUE=" + due, fmt.Sprint("DOCENT_ATTEMPT=", r.Attempt), fmt.Sprint("DOCENT_SKIPPED=", r.Skipped)})
			status, err := execute(ctx, c, path, replica.HoldFrom(ctx), attempt)

			// The old channel now gets signals such as SIGUSR1 too, which are not for the next command.
			job.Signals = notifyInterrupts()
			signal.Stop(attempt.Signals)

			if err == nil && status != 0 {
				err = fmt.Errorf("the command ended with status %d", status)
			}
			if err != nil {
				s.notef("attempt %d at the period of %s: %v", r.Attempt, due, err)
			}
			return err
		})
	}))
}
