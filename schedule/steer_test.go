package schedule_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/zktest"
)

var hourly = schedule.Every(time.Hour)

func (w *world) order(give func(context.Context, *client.Client, string) error) error {
	c := w.server.Connect(w.t)
	defer c.Close()
	return give(w.t.Context(), c, "/s")
}

func (w *world) repeat(minute float64) error {
	return w.order(func(ctx context.Context, c *client.Client, path string) error {
		return schedule.TriggerPeriod(ctx, c, path, w.minute(minute))
	})
}

func TestATriggeredRunWaitsForTheOneUnderWay(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		require.ErrorIs(t, w.order(schedule.Trigger), client.ErrNoNode)
		w.replica(hourly, lasting(5*time.Minute))
		w.sleepUntil(61)
		require.NoError(t, w.order(schedule.Trigger))
		require.NoError(t, w.repeat(0))
		require.ErrorIs(t, w.repeat(120), client.ErrBadArguments)
		assert.Equal(t, []time.Time{w.minute(61), w.minute(0)}, w.status().Triggers)
		w.sleepUntil(130)
		w.expect(60, "61 by hand", "0 by hand", 120)
		status := w.status()
		assert.Equal(t, []any{schedule.Succeeded, w.minute(120)}, []any{status.LastTriggered.Outcome, status.LastSuccess})
	})
}

func TestATriggerSurvivesRestartsAndACrashButNotAFailure(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.replica(hourly, succeed).stop()
		require.NoError(t, w.order(schedule.Trigger))
		w.replica(hourly, hang).stop()
		w.replica(hourly, hang).crash()
		w.replica(hourly, fail)
		w.sleepUntil(30)
		w.expect("0 by hand", "0/2 by hand", "0/3 by hand")
		last := w.status().LastTriggered
		assert.Equal(t, []any{schedule.GaveUp, errJob.Error()}, []any{last.Outcome, last.Error})
	})
}

func TestTriggersAreBounded(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.replica(hourly, succeed).stop()
		c := w.server.Connect(t)
		for range 100 {
			require.NoError(t, schedule.Trigger(t.Context(), c, "/s"))
		}
		require.ErrorIs(t, schedule.Trigger(t.Context(), c, "/s"), client.ErrTooLarge)
	})
}

func TestAPauseOutlastsLeadersAndStopsRetries(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		first := w.replica(everyMinute, fail)
		w.sleepUntil(1)
		require.NoError(t, w.order(schedule.Pause))
		w.sleepUntil(3)
		require.NoError(t, w.order(schedule.Pause))
		first.stop()
		w.replica(everyMinute, succeed)
		require.NoError(t, w.order(schedule.Trigger))
		w.sleepUntil(5.5)
		w.expect(1, "3 by hand")
		assert.Equal(t, w.minute(1), w.status().Paused)
		require.NoError(t, w.order(schedule.Resume))
		w.sleepUntil(6.5)
		w.expect(5, 6)
	})
}

func TestSkipGivesUpOnlyAFailingPeriod(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.replica(everyMinute, func(_ context.Context, r schedule.Run) error {
			if r.Due.Equal(w.minute(1)) {
				return errJob
			}
			return nil
		}, retryHourly, everyPeriod)
		require.ErrorIs(t, w.order(schedule.Skip), schedule.ErrNotFailing)
		w.sleepUntil(2.5)
		require.NoError(t, w.order(schedule.Skip))
		w.sleepUntil(2.6)
		w.expect(1, 2)
		assert.Equal(t, 1, w.skipped)
		assert.Contains(t, w.log.String(), "has skipped")
		require.ErrorIs(t, w.order(schedule.Skip), schedule.ErrNotFailing)
	})
}

func TestBreakRemovesOnlyTheLeaderThatItNames(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	stuck := startPuppet(t, c)
	run := stuck.next(t)
	second := startPuppet(t, c)
	require.NoError(t, schedule.Break(t.Context(), c, "/s", run.Token))
	next := second.next(t)
	assert.Equal(t, []any{run.Due, 2}, []any{next.Due, next.Attempt})
	require.ErrorIs(t, schedule.Break(t.Context(), c, "/s", run.Token), client.ErrNoNode)
	assert.Equal(t, next.Token, readStatus(t, c).Leader.Token)
}

func TestATriggerWhoseRequestOrReplyIsLostIsStoredOnce(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		for n := range int32(3) { // It catches up, reads, and writes.
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				t.Parallel()
				rig := testkit.NewRig(t)
				_, err := rig.Direct.Create(t.Context(), "/s/record", []byte(storedRecord), client.WithParents())
				require.NoError(t, err)
				var requests atomic.Int32
				dropped := drop(rig.Proxy, func(zktest.Request) bool { return requests.Add(1) == n+1 })
				require.NoError(t, schedule.Trigger(testkit.Context(t), rig.Client, "/s"))
				testkit.Receive(t, dropped)
				assert.Len(t, readStatus(t, rig.Direct).Triggers, 1)
			})
		}
	}
}

func TestAnOperatorsACLShutsNoReplicaOut(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.replica(hourly, succeed)
		operator := w.server.Connect(t, client.WithDigestAuth("operator", "secret"), client.WithACL(client.CreatorACL(client.PermAll)))
		require.NoError(t, schedule.Trigger(t.Context(), operator, "/s"))
		w.sleepUntil(61)
		w.expect("0 by hand", 60)
	})
}

func TestAnOrderBehindALostReplyCostsNoAttempt(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		r := w.replica(everyMinute, succeed)
		w.sleepUntil(0.99)
		r.link.BlackHole(zktest.Outbound)
		w.sleepUntil(1.01)
		require.Equal(t, schedule.Running, w.status().Last.Outcome)
		require.NoError(t, w.order(schedule.Pause))
		r.link.Cut()
		r.link.Heal()
		w.sleepUntil(1.5)
		w.expect(1)
		assert.Equal(t, schedule.Succeeded, w.status().Last.Outcome)
	})
}

func TestABrokenLeaderWithdrawsItsPlanThoughItsJobHangs(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		var planned atomic.Bool
		c := w.server.Connect(t, client.WithHook(func(_ context.Context, e client.Event) {
			if e.Kind == client.RunPlanned {
				planned.Store(!e.Due.IsZero())
			}
		}))
		ctx := testkit.Timeout(t, 5*time.Minute)
		running := testkit.Go(func() (any, error) {
			return nil, schedule.New(c, "/s", everyMinute).Run(ctx, lasting(4*time.Minute))
		})
		w.sleepUntil(2)
		require.True(t, planned.Load())
		require.NoError(t, schedule.Break(t.Context(), c, "/s", w.status().Leader.Token))
		w.sleepUntil(2.1)
		assert.False(t, planned.Load())
		w.sleepUntil(10)
		require.ErrorIs(t, running.Err(t), context.DeadlineExceeded)
	})
}
