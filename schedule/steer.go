package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
)

// ErrNotFailing means that [Skip] has found no period to give up.
var ErrNotFailing = errors.New("no period is failing")

// Trigger has the leader run the job once more, with the present as its due time. It does not wait for
// that. The run starts as soon as no other is under way, also while the schedule is paused.
//
// If the job fails, it is not tried again. If a crash or a shutdown cuts it short, the next leader repeats
// it. [Status.LastTriggered] shows how it has gone. Up to 100 triggered runs can wait.
func Trigger(ctx context.Context, c *client.Client, path string) error {
	return TriggerPeriod(ctx, c, path, time.Now().Truncate(time.Millisecond))
}

// TriggerPeriod is Trigger with a due time in the past, so that the job repeats that period.
func TriggerPeriod(ctx context.Context, c *client.Client, path string, due time.Time) error {
	return steer(ctx, c, "trigger", path, func(s state) (state, error) {
		if due.After(time.Now()) || due.Before(time.Unix(0, 0)) {
			return s, fmt.Errorf("%w: the due time %v is not between 1970 and now", client.ErrBadArguments, due)
		}
		if len(s.orders.Triggers) >= mostTriggers {
			return s, fmt.Errorf("%w: %d triggered runs are waiting already", client.ErrTooLarge, len(s.orders.Triggers))
		}
		s.orders.Triggers = append(slices.Clip(s.orders.Triggers), due.UTC())
		return s, nil
	})
}

// Pause keeps the leader from beginning any attempt at a period, until [Resume]. One that has begun
// goes on. To pause a schedule that is paused does nothing.
func Pause(ctx context.Context, c *client.Client, path string) error {
	return steer(ctx, c, "pause", path, func(s state) (state, error) {
		if !s.orders.isPaused() {
			s.orders.Paused = time.Now().UTC()
		}
		return s, nil
	})
}

// Resume ends a pause, if there is one. [WithCatchUp] says which of the periods that have fallen due
// meanwhile will run.
func Resume(ctx context.Context, c *client.Client, path string) error {
	return steer(ctx, c, "resume", path, func(s state) (state, error) {
		s.orders.Paused = time.Time{}
		return s, nil
	})
}

// Skip gives up the period that is failing, or else fails with [ErrNotFailing]. An attempt that is under
// way goes on, but its outcome is not recorded. A triggered run that keeps being cut short is given up first.
func Skip(ctx context.Context, c *client.Client, path string) error {
	return steer(ctx, c, "skip a period of", path, func(s state) (state, error) {
		switch {
		case s.orders.Last.isFailing():
			s.orders.Last = s.orders.Last.givenUp()
		case s.record.Last.isFailing():
			s.record = s.record.giveUp()
		default:
			return s, ErrNotFailing
		}
		return s, nil
	})
}

// Break removes the leader that has this token, which [ReadStatus] shows. The next replica leads at once,
// even if the old leader's job is still at work. If no such leader is there, the error matches
// [client.ErrNoNode], so Break never removes a successor.
func Break(ctx context.Context, c *client.Client, path string, token int64) error {
	leader, err := leaderAt(ctx, c, path)
	if err == nil && (leader == nil || leader.Token != token) {
		err = fmt.Errorf("%w: no leader has the token %d", client.ErrNoNode, token)
	}
	if err == nil {
		err = calls.Remove(ctx, c, leader.Path, client.AnyVersion) // A ticket's name is never used again.
	}
	return steeringError("break", path, err)
}

// steer applies a change to the stored state exactly once.
func steer(ctx context.Context, c *client.Client, op, path string, change func(state) (state, error)) error {
	if err := c.CatchUp(ctx, path); err != nil {
		return steeringError(op, path, err)
	}
	st := newStore(c, path)
	for {
		writes, err := st.plan(ctx, change)
		if err != nil || len(writes) == 0 {
			return steeringError(op, path, err)
		}
		err = calls.CommitOnce(ctx, c, writes...)
		if !isOutdated(err) {
			return steeringError(op, path, err)
		}
	}
}

func steeringError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &client.Error{Op: op + " the schedule", Path: path, Err: err}
}
