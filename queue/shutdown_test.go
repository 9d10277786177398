package queue_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/queue"
)

// takes returns a job that needs that long, and scribbles on its item.
func takes(d time.Duration) func(context.Context, *queue.Item) error {
	return func(ctx context.Context, item *queue.Item) error {
		item.Data[0] = 'X'
		chans.Sleep(ctx, d)
		return ctx.Err()
	}
}

func TestRestartsDuringAJobUseNoAttempt(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		f.put(f.direct, "long")
		dead := queue.New(f.Client, "/dead")
		for _, drain := range []time.Duration{0, 0, 0, time.Second, time.Second} {
			stop := f.consume(takes(20*time.Second), queue.WithDeadLetter(dead, 2), queue.WithDrain(drain))
			time.Sleep(3 * time.Second)
			require.True(t, f.peek(f.direct)[0].Claimed)
			asked := time.Now()
			stop()
			assert.Equal(t, drain, time.Since(asked))
		}
		assert.Zero(t, f.length(dead))
		assert.Equal(t, 1, f.take(f.direct, "long").Attempts)
	})
}

func TestDrainFinishesRunningJobsAndStartsNoOthers(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		f.put(f.direct, "a", "b", "c")
		stop := f.consume(takes(20*time.Second), queue.WithConcurrency(2), queue.WithDrain(time.Minute))
		time.Sleep(5 * time.Second)
		asked := time.Now()
		stop()
		assert.Equal(t, 15*time.Second, time.Since(asked))
		assert.Equal(t, 1, f.length(f.direct))
		assert.Equal(t, 1, f.take(f.direct, "c").Attempts)
	})
}

func TestAJobThatFailsWhileDrainingHasHadItsAttempt(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		f.put(f.direct, "a")
		dead := queue.New(f.Client, "/dead")
		stop := f.consume(func(context.Context, *queue.Item) error {
			time.Sleep(2 * time.Second)
			return errPoison
		}, queue.WithDrain(time.Minute), queue.WithDeadLetter(dead, 1))
		time.Sleep(time.Second)
		stop()
		assert.Equal(t, errPoison.Error(), f.peek(dead)[0].DeadLetter.Error)
	})
}

func TestALostClaimEndsAJobThatIsDraining(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		f.put(f.direct, "a")
		stop := f.consume(takes(time.Hour), queue.WithDrain(time.Hour))
		time.Sleep(time.Second)
		time.AfterFunc(time.Second, func() { assert.NoError(t, f.Direct.DeleteTree(f.ctx, claims+first)) })
		stop()
		assert.Equal(t, 2, f.take(f.direct, "a").Attempts)
	})
}
