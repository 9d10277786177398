package retry_test

import (
	"math"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/retry"
)

func delays(p retry.Policy, most int) (all []time.Duration) {
	elapsed := time.Duration(0)
	for len(all) < most {
		delay, ok := p.Next(len(all), elapsed)
		if !ok {
			break
		}
		all, elapsed = append(all, delay), elapsed+delay
	}
	return all
}

func TestExponentialDoublesWithJitter(t *testing.T) {
	first := map[time.Duration]bool{}
	for range 50 {
		all := delays(retry.Exponential(time.Second, retry.WithMaxRetries(3)), 10)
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
		for _, delay := range delays(policy, 200)[100:] {
			assert.LessOrEqual(t, delay, limit)
			assert.GreaterOrEqual(t, delay, limit/4)
			distinct[delay] = true
		}
		assert.Greater(t, len(distinct), 90)
	}
}

func TestConstant(t *testing.T) {
	assert.Equal(t, []time.Duration{time.Second, time.Second},
		delays(retry.Constant(time.Second, retry.WithMaxRetries(2)), 10))
	assert.Empty(t, delays(retry.Constant(time.Second, retry.WithMaxRetries(0)), 10))
	assert.Equal(t, []time.Duration{time.Millisecond}, delays(retry.Constant(-1), 1), "never a busy loop")
}

func TestMaxElapsed(t *testing.T) {
	assert.Equal(t, []time.Duration{4 * time.Second, 4 * time.Second, 2 * time.Second},
		delays(retry.Constant(4*time.Second, retry.WithMaxElapsed(10*time.Second)), 10))
}

func TestWithoutJitterDoublesExactlyUpToTheCap(t *testing.T) {
	policy := retry.Exponential(time.Second, retry.WithoutJitter(), retry.WithMaxDelay(5*time.Second))
	assert.Equal(t, []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, 5 * time.Second}, delays(policy, 4))
	assert.Equal(t, 5*time.Second, policy.Delay(math.MaxInt))
}

func TestDelayIgnoresTheLimits(t *testing.T) {
	policy := retry.Constant(time.Second, retry.WithMaxRetries(0), retry.WithMaxElapsed(0))
	assert.Equal(t, []time.Duration{time.Second, time.Second}, []time.Duration{policy.Delay(0), policy.Delay(1)})
}

func TestPolicyCanBeShared(t *testing.T) {
	policy := retry.Exponential(time.Second, retry.WithMaxRetries(5))
	var users sync.WaitGroup
	for range 8 {
		users.Go(func() { assert.Len(t, delays(policy, 10), 5) })
	}
	users.Wait()
}
