package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/schedule"
)

// steer gives a schedule one of an operator's orders, through a client whose link fails.
func (t *timetable) steer(ctx context.Context) (bool, error) {
	if !t.pause(ctx, rand.N(2*time.Second)) || !t.hasReached(time.Time{}) {
		return false, nil
	}
	m := anyOf(t.sheltered())
	err := anyOf([]func(context.Context, *member) error{t.trigger, t.pauseAwhile, t.skip, t.breakLeader})(ctx, m)
	return err == nil, unexcused(ctx, err)
}

// give repeats an order that is safe to repeat, until it is known to have been applied.
func (r *run) give(ctx context.Context, m *member, order func(context.Context, *client.Client) error, excuses ...error) error {
	for ctx.Err() == nil {
		err := order(ctx, m.Client)
		if err == nil || !errors.Is(err, client.ErrOutcomeUnknown) && !errors.Is(err, client.ErrServerHungUp) {
			return errs.Ignore(err, excuses...)
		}
		r.note("orders in doubt")
	}
	return ctx.Err()
}

// trigger waits until the schedule has dealt with the run, which must then have begun unless a leader was lost.
func (t *timetable) trigger(ctx context.Context, m *member) error {
	due := time.Now()
	outcome, err := m.write(m.countDrops(ctx), func() error { return schedule.TriggerPeriod(ctx, m.Client, t.path, due) })
	for err == nil && outcome == applied && t.pause(ctx, 50*time.Millisecond) {
		var status schedule.Status
		status, err = schedule.ReadStatus(ctx, t.operator, t.path)
		if err != nil || len(status.Triggers) > 0 {
			continue
		}
		if !status.LastTriggered.Due.Equal(due) {
			return fmt.Errorf("the trigger of %v has vanished", due)
		}
		return nil
	}
	return err
}

func (t *timetable) pauseAwhile(ctx context.Context, m *member) error {
	setPaused := func(paused bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.paused = paused
		t.sincePaused = 0
	}
	err := t.give(ctx, m, func(ctx context.Context, c *client.Client) error { return schedule.Pause(ctx, c, t.path) })
	if err != nil {
		return err
	}
	setPaused(true)
	t.pause(ctx, rand.N(3*time.Second))
	setPaused(false)
	return t.give(ctx, m, func(ctx context.Context, c *client.Client) error { return schedule.Resume(ctx, c, t.path) })
}

func (t *timetable) skip(ctx context.Context, m *member) error {
	return t.give(ctx, m, func(ctx context.Context, c *client.Client) error { return schedule.Skip(ctx, c, t.path) }, schedule.ErrNotFailing)
}

func (t *timetable) breakLeader(ctx context.Context, m *member) error {
	status, err := schedule.ReadStatus(ctx, t.operator, t.path)
	if err != nil || status.Leader == nil {
		return err
	}
	token := status.Leader.Token
	t.mu.Lock()
	t.broken = token
	t.mu.Unlock()
	return t.give(ctx, m, func(ctx context.Context, c *client.Client) error { return schedule.Break(ctx, c, t.path, token) }, client.ErrNoNode)
}
