package retry_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/retry"
)

func delays(ctx context.Context, p retry.Policy, most int) (all []time.Duration) {
	for schedule := p.Start(ctx); len(all) < most; {
		delay, ok := schedule.Next()
		if !ok {
			break
		}
		all = append(all, delay)
	}
	return all
}

func TestExponentialDoublesWithJitter(t *testing.T) {
	first := map[time.Duration]bool{}
	for range 50 {
		all := delays(t.Context(), retry.Exponential(time.Second, retry.WithMaxRetries(3)), 10)
		assert.Len(t, all, 3)
		for i, delay := range all {
			assert.InDelta(t, time.Second<<i, delay, float64(time.Second<<i)/2+1)
		}
		first[all[0]] = true
	}
	assert.Greater(t, len(first), 40)
}

func TestDelaysStayUnderTheCapAndStaySpread(t *testing.T) {
	for limit, policy := range map[time.Duration]retry.Policy{
		2 * time.Second:  {},
		32 * time.Second: retry.Exponential(time.Second),
		3 * time.Second:  retry.Exponential(time.Minute, retry.WithMaxDelay(3*time.Second)),
	} {
		distinct := map[time.Duration]bool{}
		for _, delay := range delays(t.Context(), policy, 200)[100:] {
			assert.LessOrEqual(t, delay, limit)
			assert.GreaterOrEqual(t, delay, limit/4)
			distinct[delay] = true
		}
		assert.Greater(t, len(distinct), 90)
	}
}

func TestConstant(t *testing.T) {
	assert.Equal(t, []time.Duration{time.Second, time.Second},
		delays(t.Context(), retry.Constant(time.Second, retry.WithMaxRetries(2)), 10))
	assert.Empty(t, delays(t.Context(), retry.Constant(time.Second, retry.WithMaxRetries(0)), 10))
	assert.Equal(t, []time.Duration{time.Millisecond}, delays(t.Context(), retry.Constant(-1), 1), "never a busy loop")
}

func TestMaxElapsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, retries := time.Now(), 0
		schedule := retry.Constant(4*time.Second, retry.WithMaxElapsed(10*time.Second)).Start(t.Context())
		for schedule.Wait(t.Context()) {
			retries++
		}
		assert.Equal(t, 3, retries)
		assert.Equal(t, 10*time.Second, time.Since(start))
	})
}

func TestWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.False(t, retry.Constant(time.Hour).Start(ctx).Wait(ctx))
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestWithoutLimitsKeepsOnlyTheDelays(t *testing.T) {
	policy := retry.Constant(time.Second, retry.WithMaxRetries(0), retry.WithMaxElapsed(0))
	assert.Equal(t, []time.Duration{time.Second, time.Second}, delays(retry.WithoutLimits(t.Context()), policy, 2))
}

func TestPolicyCanBeShared(t *testing.T) {
	policy := retry.Exponential(time.Second, retry.WithMaxRetries(5))
	var users sync.WaitGroup
	for range 8 {
		users.Go(func() { assert.Len(t, delays(t.Context(), policy, 10), 5) })
	}
	users.Wait()
}
