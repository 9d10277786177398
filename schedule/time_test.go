package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/zktest"
)

type job = func(context.Context, schedule.Run) error

var (
	everyMinute = schedule.Every(time.Minute)
	everyPeriod = schedule.WithCatchUp(math.MaxInt)
	errJob      = errors.New("the job failed")
)

func succeed(context.Context, schedule.Run) error { return nil }

// hang lasts until its context ends.
func hang(ctx context.Context, _ schedule.Run) error {
	<-ctx.Done()
	return ctx.Err()
}

// A world is a server in virtual time, and a log of the runs on it. Its tests count in
// minutes from its start, which is a midnight in UTC.
type world struct {
	t       *testing.T
	server  *zktest.Memory
	start   time.Time
	timeout time.Duration // of the sessions that follow
	log     testkit.Log

	mu      sync.Mutex
	runs    []string
	running bool
	token   int64
	skipped int // as the last run was told
}

func inVirtualTime(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		test(t, &world{t: t, server: zktest.NewMemory(t), start: time.Now(), timeout: 5 * time.Minute})
	})
}

func (w *world) minute(m float64) time.Time {
	return w.start.Add(time.Duration(m * float64(time.Minute))).UTC()
}

func (w *world) sleepUntil(minute float64) {
	time.Sleep(time.Until(w.minute(minute)))
	synctest.Wait()
}

// expect requires the runs since its last call. Each is the minute of its due time, with a
// slash and the attempt unless that is the first. A triggered one ends in " by hand".
func (w *world) expect(runs ...any) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	var want []string
	for _, run := range runs {
		want = append(want, fmt.Sprint(run))
	}
	require.Equal(w.t, want, w.runs)
	w.runs = nil
}

func span(first, last int) (minutes []any) {
	for m := first; m <= last; m++ {
		minutes = append(minutes, m)
	}
	return minutes
}

// logged also checks that runs do not overlap, and that tokens do not fall.
func (w *world) logged(do job) job {
	return func(ctx context.Context, r schedule.Run) error {
		name := fmt.Sprint(int(r.Due.Sub(w.start).Minutes()))
		if r.Attempt > 1 {
			name += fmt.Sprint("/", r.Attempt)
		}
		if r.Triggered {
			name += " by hand"
		}
		w.mu.Lock()
		w.skipped = r.Skipped
		assert.False(w.t, w.running, "%s overlaps", name)
		assert.GreaterOrEqual(w.t, r.Token, w.token)
		w.runs, w.running, w.token = append(w.runs, name), true, r.Token
		w.mu.Unlock()
		defer func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.running = false
		}()
		return do(ctx, r)
	}
}

func (w *world) status() schedule.Status {
	c := w.server.Connect(w.t)
	defer c.Close()
	status, err := schedule.ReadStatus(w.t.Context(), c, "/s")
	require.NoError(w.t, err)
	return status
}

type replica struct {
	t      *testing.T
	link   *zktest.Proxy
	client *client.Client
	clock  atomic.Int64 // how far it is ahead
	cancel context.CancelFunc
	done   chan error
}

func (w *world) replica(spec schedule.Spec, do job, opts ...schedule.Option) *replica {
	ctx, cancel := context.WithCancel(w.t.Context())
	r := &replica{t: w.t, link: w.server.NewProxy(w.t), cancel: cancel, done: make(chan error, 1)}
	r.client = r.link.Connect(w.t, client.WithSessionTimeout(w.timeout),
		client.WithRetry(retry.Constant(time.Second, retry.WithMaxRetries(0))), w.log.Option(slog.LevelWarn))
	s := schedule.New(r.client, "/s", spec, append([]schedule.Option{schedule.WithClockOffset(&r.clock)}, opts...)...)
	go func() { r.done <- s.Run(ctx, w.logged(do)) }()
	synctest.Wait()
	return r
}

func (r *replica) stop() {
	r.cancel()
	require.ErrorIs(r.t, <-r.done, context.Canceled)
	require.NoError(r.t, r.client.Close())
}

// crash tells the server nothing.
func (r *replica) crash() {
	r.link.BlackHole(zktest.Both)
	require.NoError(r.t, r.client.Close())
	require.ErrorIs(r.t, <-r.done, client.ErrClosed)
}

func TestRunsStartOnTimeFromTheNextPeriod(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.sleepUntil(20)
		for range 3 {
			w.replica(schedule.Every(time.Hour), func(_ context.Context, r schedule.Run) error {
				assert.Equal(t, time.Now().UTC(), r.Due)
				return nil
			})
		}
		status := w.status()
		assert.Equal(t, schedule.Status{Spec: "every 1h0m0s", Next: w.minute(60), Leader: status.Leader}, status)

		w.sleepUntil(200)
		w.expect(60, 120, 180)
		status = w.status()
		last := schedule.Attempt{
			Due: w.minute(180), Number: 1, Token: status.Leader.Token, Outcome: schedule.Succeeded, Started: w.minute(180), Ended: w.minute(180),
		}
		assert.Equal(t, []any{last, w.minute(180), w.minute(240)}, []any{status.Last, status.LastSuccess, status.Next})
		assert.Empty(t, w.log.String())
	})
}

func TestLeadersThatChangeFasterThanThePeriod(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		leader := w.replica(everyMinute, succeed, schedule.WithCatchUp(0))
		for term := 1.0; term < 30; term++ {
			w.sleepUntil(0.7 * term)
			next := w.replica(everyMinute, succeed, schedule.WithCatchUp(0))
			leader.stop()
			leader = next
		}
		w.expect(span(1, 20)...)
	})
}

func TestAWriteThatIsDroppedAgainAndAgainDoesNotEndRun(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		w.replica(everyMinute, succeed, everyPeriod)
		w.sleepUntil(0.9)
		for range 12 {
			select {
			case <-w.server.DropRequest(zktest.AnyWrite):
			case <-time.After(time.Minute):
			}
		}
		w.sleepUntil(3.5)
		w.expect(span(1, 3)...)
	})
}

func TestYearsOfDowntime(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.replica(schedule.Every(time.Second), succeed).stop()
		const years = 50 * 365 * 24 * 60
		w.sleepUntil(years)
		w.replica(schedule.Every(time.Second), succeed)
		w.expect(years)
		assert.Equal(t, w.minute(years), w.status().LastSuccess)
	})
}

func TestFailuresAndPanicsBackOffAcrossLeaders(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		flaky := func(_ context.Context, r schedule.Run) error {
			switch {
			case r.Due.After(w.minute(1)) || r.Attempt == 4:
				return nil
			case r.Attempt == 2:
				panic("no paper")
			}
			return errJob
		}
		policy := schedule.WithRetry(retry.Exponential(time.Minute, retry.WithoutJitter()))
		first := w.replica(everyMinute, flaky, policy, everyPeriod)
		w.sleepUntil(3.5)
		w.expect(1, "1/2")
		status := w.status()
		assert.Equal(t, []any{schedule.Failed, "panic: no paper", w.minute(4)}, []any{status.Last.Outcome, status.Last.Error, status.Last.Retry})
		assert.Zero(t, status.LastSuccess)
		assert.Contains(t, w.log.String(), "time_test.go", "the stack")

		w.replica(everyMinute, flaky, policy, everyPeriod)
		first.stop()
		w.sleepUntil(3.9)
		w.expect()
		w.sleepUntil(7.9)
		w.expect("1/3")
		w.sleepUntil(8.5)
		w.expect(slices.Concat([]any{"1/4"}, span(2, 8))...)
	})
}

func TestLimitGivesAPeriodUp(t *testing.T) {
	for name, limit := range map[string]retry.Option{"retries": retry.WithMaxRetries(2), "time": retry.WithMaxElapsed(15 * time.Second)} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, w *world) {
				w.replica(everyMinute, func(context.Context, schedule.Run) error { return errJob }, schedule.WithRetry(retry.Constant(10*time.Second, limit)))
				w.sleepUntil(2.9)
				w.expect(1, "1/2", "1/3", 2, "2/2", "2/3")
				assert.Equal(t, schedule.GaveUp, w.status().Last.Outcome)
			})
		})
	}
}

func TestInterruptedRunIsNotGivenUp(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		once := schedule.WithRetry(retry.Constant(time.Hour, retry.WithMaxRetries(0)))
		first := w.replica(everyMinute, hang, once)
		w.sleepUntil(1.5)
		first.stop()
		assert.Equal(t, schedule.Interrupted, w.status().Last.Outcome)
		w.replica(everyMinute, succeed, once)
		w.expect(1, "1/2")
	})
}

func TestClockThatIsSet(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		r := w.replica(schedule.Every(time.Hour), succeed)
		w.sleepUntil(190)
		w.expect(60, 120, 180)

		r.clock.Store(int64(-3 * time.Hour))
		w.sleepUntil(419)
		w.expect()
		w.sleepUntil(421)
		w.expect(240)

		r.clock.Store(0) // forward, while the leader sleeps
		w.sleepUntil(421.2)
		w.expect(420)
	})
}

func TestClockThatIsFirstSetAfterTheStart(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		r := w.replica(everyMinute, succeed)
		w.sleepUntil(0.5)
		const years = 50 * 365 * 24 * 60
		r.clock.Store(int64(years * time.Minute))
		w.sleepUntil(1.5)
		w.expect(years, years+1)
	})
}

func TestReplicasWhoseClocksDiffer(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		first, behind, ahead := w.replica(everyMinute, succeed), w.replica(everyMinute, succeed), w.replica(everyMinute, succeed)
		behind.clock.Store(int64(-3 * time.Minute))
		ahead.clock.Store(int64(3 * time.Minute))
		w.sleepUntil(5.5)
		first.stop()
		w.expect(span(1, 5)...)
		w.sleepUntil(10.5)
		w.expect(6, 7)
		behind.stop()
		w.sleepUntil(10.6)
		w.expect(13)
	})
}

func TestLeadersSpecApplies(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		hourly, frequent := w.replica(schedule.Every(time.Hour), succeed), w.replica(schedule.Every(10*time.Minute), succeed)
		last := w.replica(schedule.Cron("5 * * * *", time.UTC), succeed)
		w.sleepUntil(95)
		hourly.stop()
		w.sleepUntil(125)
		w.expect(60, 100, 110, 120)
		w.sleepUntil(126)
		frequent.stop()
		w.sleepUntil(200)
		w.expect(185)
		assert.Equal(t, "5 * * * * in UTC", w.status().Spec)

		last.stop()
		w.sleepUntil(1000.5)
		w.replica(everyMinute, succeed, everyPeriod)
		w.sleepUntil(1001.5)
		w.expect(1001)
		assert.Equal(t, schedule.Skips{Count: 13, Latest: w.minute(965)}, w.status().Skipped)
	})
}

func TestCronThroughANightWhenTheClocksGoBack(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		berlin := zone(t, "Europe/Berlin")
		time.Sleep(time.Until(time.Date(2000, time.October, 28, 0, 0, 0, 0, berlin)))
		w.timeout = 24 * time.Hour
		var dues []string
		r := w.replica(schedule.Cron("30 2 * * *", berlin), func(_ context.Context, r schedule.Run) error {
			assert.WithinDuration(t, r.Due, time.Now(), 0)
			dues = append(dues, r.Due.Format("2 15:04 MST"))
			return nil
		})
		time.Sleep(3 * 24 * time.Hour)
		r.stop()
		assert.Equal(t, []string{"28 02:30 CEST", "29 02:30 CEST", "30 02:30 CET"}, dues)
	})
}

func TestDeletedRecordStartsAfresh(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		r := w.replica(everyMinute, func(_ context.Context, r schedule.Run) error {
			if r.Due.Equal(w.minute(5)) {
				time.Sleep(150 * time.Second)
			}
			return nil
		})
		w.sleepUntil(3.5)
		w.expect(1, 2, 3)

		require.NoError(t, r.client.Delete(t.Context(), "/s/record", client.AnyVersion)) // while it sleeps
		w.sleepUntil(5.5)
		w.expect(4, 5)
		require.NoError(t, r.client.Delete(t.Context(), "/s/record", client.AnyVersion)) // during a run
		w.sleepUntil(9.5)
		w.expect(8, 9)
	})
}

func TestShutdownDuringAnOutage(t *testing.T) {
	for name, tc := range map[string]struct {
		outage time.Duration
		want   schedule.Outcome
	}{"short": {24 * time.Second, schedule.Succeeded}, "long": {36 * time.Second, schedule.Running}} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, w *world) {
				w.timeout = 30 * time.Second
				r := w.replica(everyMinute, func(ctx context.Context, _ schedule.Run) error {
					<-ctx.Done()
					return nil
				})
				w.sleepUntil(1.5)
				r.link.Refuse()
				time.AfterFunc(tc.outage, r.link.Heal)
				r.stop()
				assert.WithinRange(t, time.Now(), w.minute(1.9), w.minute(2.1))
				assert.Equal(t, tc.want, w.status().Last.Outcome)
				synctest.Wait() // for the log
				assert.Equal(t, tc.want == schedule.Running, strings.Contains(w.log.String(), "was not recorded"))
			})
		})
	}
}

func TestLateOutcomeDoesNotOverwriteTheSuccessors(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.timeout = 30 * time.Second
		first := w.replica(everyMinute, func(ctx context.Context, _ schedule.Run) error {
			<-ctx.Done()
			return nil
		})
		w.replica(everyMinute, succeed, everyPeriod)
		w.sleepUntil(1.5)
		first.link.BlackHole(zktest.Both)
		w.sleepUntil(2.2)
		first.link.Heal()
		w.sleepUntil(3.5)
		w.expect(1, "1/2", 2, 3)
		assert.Contains(t, w.log.String(), "was not recorded")
		testkit.AwaitChildren(t, first.client, "/s", 4) // it stands in line again
	})
}

func TestRunInsideItsOwnJobIsRefused(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		s := schedule.New(w.server.Connect(t), "/s", everyMinute)
		ctx, stop := context.WithDeadline(t.Context(), w.minute(1.5))
		defer stop()
		_ = s.Run(ctx, w.logged(func(ctx context.Context, _ schedule.Run) error {
			assert.ErrorIs(t, s.Run(ctx, w.logged(succeed)), client.ErrBadArguments)
			return nil
		}))
		w.expect(1)
	})
}

func TestJobThatReleasesTheHoldAndFailsBacksOff(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		s := schedule.New(w.server.Connect(t, client.WithLogger(nil)), "/s", everyMinute, schedule.WithRetry(retry.Constant(25*time.Second)))
		ctx, stop := context.WithDeadline(t.Context(), w.minute(2))
		defer stop()
		_ = s.Run(ctx, w.logged(func(ctx context.Context, r schedule.Run) error {
			assert.NoError(t, s.HoldFrom(ctx).Release())
			if r.Attempt > 10 {
				stop()
			}
			return errJob
		}))
		w.expect(1, "1/2", "1/3")
	})
}

func TestJobThatEndsItsGoroutineHandsOver(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		w.replica(everyMinute, func(context.Context, schedule.Run) error {
			runtime.Goexit()
			return nil
		})
		w.replica(everyMinute, succeed)
		w.sleepUntil(2.5)
		w.expect(1, "1/2", 2)
	})
}

func TestLateOutcomeDoesNotOverwriteARecreatedRecord(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.timeout = 30 * time.Second
		first := w.replica(everyMinute, func(ctx context.Context, r schedule.Run) error {
			if r.Due.Equal(w.minute(2)) {
				<-ctx.Done()
			}
			return nil
		})
		second := w.replica(everyMinute, func(context.Context, schedule.Run) error {
			time.Sleep(40 * time.Second)
			return nil
		})
		w.sleepUntil(2.1)
		first.link.Refuse()
		require.NoError(t, second.client.Delete(t.Context(), "/s/record", client.AnyVersion))
		w.sleepUntil(4.1) // the new record has had as many writes as the old one
		first.link.Heal()
		w.sleepUntil(5.9)
		w.expect(span(1, 5)...)
	})
}

func TestRoundTripsOfARun(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.timeout = 24 * time.Hour // so that no lease is renewed
		leader, standby := w.replica(everyMinute, succeed, everyPeriod), w.replica(everyMinute, succeed)
		w.sleepUntil(0.5)
		leader.link.Reset()
		standby.link.Reset()
		w.sleepUntil(10.5)
		ops := func(r *replica) []zktest.Op { // without the client's periodic check of its watches
			return slices.DeleteFunc(testkit.Ops(r.link), func(op zktest.Op) bool { return op == zktest.OpSetWatches })
		}
		assert.Equal(t, slices.Repeat([]zktest.Op{zktest.OpMulti, zktest.OpMulti, zktest.OpGet}, 10), ops(leader))
		assert.Empty(t, ops(standby))

		leader.link.Reset()
		leader.clock.Store(int64(5 * time.Minute))
		w.sleepUntil(10.9)
		assert.Equal(t, append(slices.Repeat([]zktest.Op{zktest.OpMulti}, 2*5), zktest.OpGet), ops(leader))
	})
}
