package schedule_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/schedule"
)

func fail(context.Context, schedule.Run) error { return errJob }

func lasting(d time.Duration) job {
	return func(context.Context, schedule.Run) error {
		time.Sleep(d)
		return nil
	}
}

var retryHourly = schedule.WithRetry(retry.Constant(time.Hour))

// Each cause keeps the periods from 3 to 10 waiting until 10.5.
func TestTheLatestWaitingPeriodsRunWhateverTheCause(t *testing.T) {
	causes := map[string]func(w *world, start func(job) *replica){
		"downtime": func(w *world, start func(job) *replica) {
			first := start(succeed)
			w.sleepUntil(2.5)
			first.stop()
			w.sleepUntil(10.5)
			start(succeed)
		},
		"a crash, and a rolling restart": func(w *world, start func(job) *replica) {
			w.timeout = 8 * time.Minute
			first, second := start(succeed), start(succeed)
			w.sleepUntil(2.5)
			first.crash()
			w.sleepUntil(5)
			start(succeed)
			second.stop()
		},
		"an outage": func(w *world, start func(job) *replica) {
			w.timeout = 30 * time.Second
			start(succeed)
			w.sleepUntil(2.2)
			w.server.Stop()
			w.sleepUntil(10.1)
			w.server.Start()
		},
		"a slow run": func(w *world, start func(job) *replica) {
			start(func(_ context.Context, r schedule.Run) error {
				if r.Due.Equal(w.minute(2)) {
					time.Sleep(time.Until(w.minute(10.5)))
				}
				return nil
			})
		},
		"a pause": func(w *world, start func(job) *replica) {
			r := start(succeed)
			w.sleepUntil(2.5)
			require.NoError(w.t, schedule.Pause(w.t.Context(), r.client, "/s"))
			w.sleepUntil(10.5)
			require.NoError(w.t, schedule.Resume(w.t.Context(), r.client, "/s"))
		},
	}
	for cause, keepWaiting := range causes {
		for _, n := range []int{0, 1, 3, 8, math.MaxInt} {
			for _, spec := range []schedule.Spec{everyMinute, schedule.Cron("* * * * *", time.UTC)} {
				t.Run(fmt.Sprint(cause, " ", n, " ", spec), func(t *testing.T) {
					inVirtualTime(t, func(t *testing.T, w *world) {
						keepWaiting(w, func(do job) *replica { return w.replica(spec, do, schedule.WithCatchUp(n)) })
						w.sleepUntil(11.5)
						skipped := max(8-n, 0)
						w.expect(slices.Concat([]any{1, 2}, span(3+skipped, 11))...)
						assert.Equal(t, skipped, w.status().Skipped.Count)
						assert.Equal(t, skipped > 0, strings.Contains(w.log.String(), "has skipped"))
					})
				})
			}
		}
	}
}

func TestAFailingPeriodGivesWayWhenEnoughOthersWait(t *testing.T) {
	for n, want := range map[int][]any{0: span(1, 6), 1: span(1, 6), 3: span(1, 4), math.MaxInt: {1}} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, w *world) {
				w.replica(everyMinute, fail, retryHourly, schedule.WithCatchUp(n))
				w.sleepUntil(6.5)
				w.expect(want...)
				assert.Equal(t, len(want)-1, w.skipped)
				assert.Equal(t, len(want)-1, w.status().Skipped.Count)
			})
		})
	}
}

func TestTheJobHearsOfAGapOnce(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		broken := w.replica(everyMinute, fail, retryHourly)
		w.sleepUntil(59.9)
		broken.stop()
		w.sleepUntil(61.3)
		w.replica(everyMinute, succeed)
		assert.Equal(t, 60, w.skipped)
		assert.Equal(t, schedule.Skips{Count: 60, Latest: w.minute(60)}, w.status().Skipped)
		w.sleepUntil(62.5)
		assert.Zero(t, w.skipped)
	})
}

func TestEveryPeriodOfAFailingHourRunsIfAskedFor(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		broken := w.replica(everyMinute, fail, retryHourly, everyPeriod)
		w.sleepUntil(59.9)
		broken.stop()
		w.sleepUntil(61.3)
		w.replica(everyMinute, succeed, everyPeriod)
		w.expect(slices.Concat([]any{1, "1/2"}, span(2, 61))...)
	})
}

func TestAJobSlowerThanItsPeriodDoesNotFallBehind(t *testing.T) {
	for n, want := range map[int][]any{0: {1, 4, 7, 10}, 1: {1, 3, 5, 7, 9}} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			inVirtualTime(t, func(_ *testing.T, w *world) {
				r := w.replica(everyMinute, lasting(130*time.Second), schedule.WithCatchUp(n))
				w.sleepUntil(10.5)
				w.expect(want...)
				r.stop()
			})
		})
	}
}

func TestANewExpressionHasNoPeriodsFromBeforeIt(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *world) {
		const day = 24 * 60
		w.timeout = 24 * time.Hour
		daily := w.replica(schedule.Cron("@daily", time.UTC), fail, schedule.WithRetry(retry.Constant(72*time.Hour+6*time.Minute)), everyPeriod)
		w.sleepUntil(4*day + 5)
		daily.stop()
		w.replica(schedule.Cron("*/10 * * * *", time.UTC), succeed, everyPeriod)
		w.sleepUntil(4*day + 15)
		w.expect(day, 4*day+10)
		assert.Equal(t, 4, w.skipped)
	})
}

func TestARecordFromAClockThatWasFarAheadIsCorrected(t *testing.T) {
	for _, sameProcess := range []bool{true, false} {
		t.Run(fmt.Sprint(sameProcess), func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, w *world) {
				r := w.replica(everyMinute, succeed)
				r.clock.Store(int64(1000 * time.Minute))
				w.sleepUntil(0.5)
				w.expect(1000)
				if sameProcess {
					r.clock.Store(0)
				} else {
					r.stop()
					w.replica(everyMinute, succeed)
				}
				w.sleepUntil(3.5)
				w.expect(1, 2, 3)
				assert.Equal(t, 1, strings.Count(w.log.String(), "a clock that was ahead"))
			})
		})
	}
}

func TestPeriodsThatAWrongClockHasSkippedAreNoGap(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		r := w.replica(everyMinute, succeed, schedule.WithCatchUp(0))
		require.NoError(t, w.order(schedule.Pause))
		r.clock.Store(int64(1000*time.Minute + time.Second))
		require.NoError(t, w.order(schedule.Resume))
		w.sleepUntil(0.2)
		require.Equal(t, w.minute(1000), w.status().Skipped.Latest)
		r.clock.Store(0)
		w.sleepUntil(1.5)
		w.expect(1)
		assert.Zero(t, w.skipped)
		assert.Zero(t, w.status().Skipped.Latest)
	})
}

func TestJitterDelaysTheStartAndNeverCostsAPeriod(t *testing.T) {
	for _, jitter := range []time.Duration{20 * time.Second, time.Hour} {
		t.Run(fmt.Sprint(jitter), func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, w *world) {
				delays := make(chan time.Duration, 100)
				w.replica(everyMinute, func(_ context.Context, r schedule.Run) error {
					delays <- time.Since(r.Due)
					time.Sleep(29 * time.Second)
					return nil
				}, schedule.WithJitter(jitter), schedule.WithCatchUp(0))
				w.sleepUntil(31 - 1e-6)
				w.expect(span(1, 30)...)
				var all []time.Duration
				for range 30 {
					all = append(all, <-delays)
				}
				limit := min(jitter, 30*time.Second)
				assert.Less(t, slices.Max(all), limit)
				assert.Greater(t, slices.Max(all)-slices.Min(all), limit/2)
			})
		})
	}
}

func TestAnAttemptThatTimesOutHasFailed(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *world) {
		w.replica(everyMinute, hang, schedule.WithTimeout(10*time.Second), schedule.WithRetry(retry.Constant(15*time.Second)))
		w.sleepUntil(1.7)
		w.expect(1, "1/2")
		last := w.status().Last
		assert.Equal(t, []any{schedule.Failed, "context deadline exceeded"}, []any{last.Outcome, last.Error})

		for _, bad := range []schedule.Option{schedule.WithTimeout(-1), schedule.WithJitter(-1)} {
			require.ErrorIs(t, schedule.New(w.server.Connect(t), "/s", everyMinute, bad).Run(t.Context(), succeed), client.ErrBadArguments)
		}
	})
}
