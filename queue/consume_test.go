package queue_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

var (
	errPoison = errors.New("poison")
	quickly   = queue.WithBackoff(time.Millisecond, time.Millisecond)
)

// consume returns a function that shuts the pool down.
func (f *fixture) consume(handle func(context.Context, *queue.Item) error, opts ...queue.ConsumeOption) (stop func()) {
	ctx, cancel := context.WithCancel(f.ctx)
	q := f.q
	pool := testkit.Go(func() (any, error) { return nil, q.Consume(ctx, handle, opts...) })
	return func() {
		cancel()
		require.ErrorIs(f.t, pool.Err(f.t), context.Canceled)
	}
}

func (f *fixture) awaitLength(q *queue.Queue, n int) {
	f.t.Helper()
	testkit.Eventually(f.t, func(c *assert.CollectT) {
		length, err := q.Len(f.ctx)
		require.NoError(c, err)
		assert.Equal(c, n, length)
	})
}

func TestShutdownAcknowledgesFinishedWorkAndReturnsTheRest(t *testing.T) {
	f := setUp(t)
	f.put(f.direct, "finishes", "gives up", "finishes", "not begun")
	started := make(chan string, 4)
	dead := queue.New(f.Client, "/dead")
	stop := f.consume(func(ctx context.Context, item *queue.Item) error {
		started <- item.ID
		<-ctx.Done()
		if string(item.Data) == "finishes" {
			return nil
		}
		return ctx.Err()
	}, queue.WithConcurrency(3), queue.WithDeadLetter(dead, 1))
	for range 3 {
		testkit.Receive(t, started)
	}
	stop()
	assert.Empty(t, started)
	assert.Equal(t, 2, f.length(f.direct))
	assert.Zero(t, f.length(dead))
	f.awaitNoClaims()
	f.finish(f.direct, "gives up", "not begun")
}

func TestPoisonNeitherBlocksNorSpins(t *testing.T) {
	f := setUp(t)
	f.put(f.direct, "crashed", "poison", "a", "b")
	require.NoError(t, f.take(f.direct, "crashed").Nack()) // leaves what a crash does
	f.awaitNoClaims()
	var failures atomic.Int64
	stop := f.consume(func(_ context.Context, item *queue.Item) error {
		if len(item.Data) > 1 {
			failures.Add(1)
			return errPoison
		}
		return nil
	}, queue.WithBackoff(time.Hour, time.Hour))
	f.awaitLength(f.direct, 2)
	f.put(f.direct, "c")
	f.awaitLength(f.direct, 2)
	stop()
	assert.EqualValues(t, 1, failures.Load())
}

func TestItemsThatAreAlwaysDueAgainDoNotKeepNewOnesOut(t *testing.T) {
	f := setUp(t)
	f.put(f.direct, append(numbers(10), "good")...)
	defer f.consume(func(_ context.Context, item *queue.Item) error {
		if string(item.Data) == "good" {
			return nil
		}
		time.Sleep(2 * time.Millisecond) // which outlasts the others' back-off
		return errPoison
	}, quickly)()
	f.awaitLength(f.direct, 10)
}

func TestNewItemsGoPastAFloodOfPoison(t *testing.T) {
	f := setUp(t)
	const flood = 1050
	f.put(f.direct, numbers(flood)...)
	items, err := f.direct.TakeBatch(f.ctx, 1000)
	require.NoError(t, err)
	rest, err := f.direct.TakeBatch(f.ctx, 1000)
	require.NoError(t, err)
	require.Len(t, append(items, rest...), flood)
	f.put(f.direct, "good")
	require.NoError(t, f.Direct.Close())

	handled := make(chan string, 1)
	f.q = queue.New(zktest.Connect(t, f.Connect), jobs)
	stop := f.consume(func(_ context.Context, item *queue.Item) error {
		handled <- string(item.Data)
		return nil
	}, queue.WithBackoff(time.Hour, time.Hour), queue.WithConcurrency(20))
	defer stop()
	assert.Equal(t, "good", testkit.Receive(t, handled))

	item, err := f.q.Take(f.ctx)
	require.NoError(t, err, "a Take on the same Queue heeds no back-off")
	assert.Equal(t, 2, item.Attempts)
}

func TestFailuresPanicsAndCrashesLeadToTheDeadLetterQueue(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		f.put(f.direct, "poison")
		crasher := zktest.Connect(t, f.Connect)
		f.take(f.on(crasher), "poison")
		require.NoError(t, crasher.Close())

		attempts, dead := make(chan int, 9), queue.New(f.Client, "/dead")
		var lost <-chan struct{}
		stop := f.consume(func(_ context.Context, item *queue.Item) error {
			attempts <- item.Attempts
			item.Data[0] = 'X'
			if item.Attempts == 2 {
				panic(errPoison)
			}
			lost = f.Proxy.DropReply(zktest.Is(zktest.OpMulti)) // that of the move
			return errPoison
		}, quickly, queue.WithDeadLetter(dead, 3))
		f.awaitLength(f.direct, 0)
		stop()
		testkit.Receive(t, lost)
		assert.Equal(t, []int{2, 3}, []int{<-attempts, <-attempts})
		assert.Empty(t, attempts)
		f.finish(dead, "poison")
		assert.Zero(t, f.length(dead))
	})
}

func TestItemIsKeptWhileTheDeadLetterQueueIsFull(t *testing.T) {
	f := setUp(t)
	dead := queue.New(f.Client, "/dead", queue.WithMaxBacklog(1))
	f.put(dead, "earlier")
	f.put(f.direct, "poison")
	var calls atomic.Int64
	stop := f.consume(func(context.Context, *queue.Item) error {
		calls.Add(1)
		return errPoison
	}, quickly, queue.WithDeadLetter(dead, 1))
	defer stop()
	testkit.Eventually(t, func(c *assert.CollectT) {
		_, stat, err := f.Direct.Get(f.ctx, jobs+"/"+first)
		require.NoError(c, err)
		assert.Greater(c, stat.Version, int32(2))
	})
	f.finish(dead, "earlier")
	f.awaitLength(dead, 1)
	letter := f.peek(dead)[0].DeadLetter
	assert.Equal(t, []any{1, "poison"}, []any{letter.Attempts, letter.Error})
	f.finish(dead, "poison")
	assert.EqualValues(t, 1, calls.Load())
}

func TestConsumeOutlivesItsSessionAndEndsWithItsClient(t *testing.T) {
	f := setUp(t)
	f.put(f.direct, "a")
	causes := make(chan error, 1)
	pool := testkit.Go(func() (any, error) {
		return nil, f.q.Consume(f.ctx, func(ctx context.Context, item *queue.Item) error {
			if item.Attempts == 1 {
				assert.NoError(t, f.Proxy.ExpireSessions(f.ctx))
				<-ctx.Done()
				causes <- context.Cause(ctx)
			}
			return nil
		}, quickly)
	})
	require.ErrorIs(t, testkit.Receive(t, causes), queue.ErrLost)
	f.awaitLength(f.direct, 0)
	require.NoError(t, f.Client.Close())
	require.ErrorIs(t, pool.Err(t), client.ErrClosed)
}

func TestItemsThatBackOffAreReadOnceAndNotClaimed(t *testing.T) {
	f := setUp(t)
	const retries = 150
	f.put(f.direct, numbers(retries)...)
	var attempts []client.Op
	for n := range retries {
		attempts = append(attempts, client.SetOp(fmt.Sprintf("%s/qn-%010d", jobs, 1+n), nil, 0))
	}
	_, err := f.Direct.Multi(f.ctx, attempts...)
	require.NoError(t, err)

	defer f.consume(func(context.Context, *queue.Item) error { return nil }, slowly)()
	f.awaitIdlers(1)
	assert.Equal(t, 3*retries, testkit.Fetched(f.Proxy), "two probes and a read for each")
	f.Proxy.Reset()
	f.put(f.direct, "new")
	f.awaitLength(f.direct, retries)
	assert.Less(t, testkit.Fetched(f.Proxy), 5)
	assert.Empty(t, f.claimNodes("q"))
}

func TestAnItemIsNotTriedAgainBeforeItsBackOffOnAnyConsumer(t *testing.T) {
	f := setUp(t)
	const backoff = 100 * time.Millisecond
	calls := make(chan time.Time, 99)
	for _, f.q = range []*queue.Queue{f.q, f.direct} {
		defer f.consume(func(context.Context, *queue.Item) error {
			calls <- time.Now()
			return errPoison
		}, queue.WithBackoff(backoff, time.Hour))()
	}
	start := time.Now()
	f.put(f.direct, "poison")
	for _, waits := range []time.Duration{0, 1, 1 + 2, 1 + 2 + 4} {
		assert.GreaterOrEqual(t, testkit.Receive(t, calls).Sub(start), waits*backoff)
	}
}

func TestItemsKeepTheCallersHolds(t *testing.T) {
	f := setUp(t)
	f.put(f.q, "a", "b", "c")
	m := lock.New(f.Client, "/lock")
	hold, err := m.Acquire(f.ctx)
	require.NoError(t, err)
	defer hold.Release()
	item, err := f.q.Take(hold.Context())
	require.NoError(t, err)
	assert.Same(t, hold, m.HoldFrom(item.Context()))

	errDone := errors.New("done")
	ctx, stop := context.WithCancelCause(hold.Context())
	defer stop(nil)
	err = m.Do(ctx, func(ctx context.Context) error {
		return f.q.Consume(ctx, func(ctx context.Context, _ *queue.Item) error {
			ctx, cancel := context.WithTimeout(ctx, testkit.Patience)
			defer cancel()
			stop(m.Do(ctx, func(context.Context) error { return errDone }))
			return nil
		})
	})
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorIs(t, context.Cause(ctx), errDone)

	require.NoError(t, f.Direct.DeleteTree(f.ctx, "/lock"))
	testkit.Receive(t, item.Context().Done())
	require.ErrorIs(t, item.Ack(f.ctx), queue.ErrLost)
	_, err = f.q.Take(context.WithoutCancel(hold.Context()))
	require.ErrorIs(t, err, queue.ErrLost)
	f.awaitNoClaims()
}

func TestTheGreatestConcurrencyMeansNoLimit(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, f *fixture) {
		const items = 1500
		f.put(f.direct, numbers(items)...)
		var running sync.WaitGroup
		running.Add(items)
		defer f.consume(func(context.Context, *queue.Item) error {
			running.Done()
			running.Wait()
			return nil
		}, queue.WithConcurrency(math.MaxInt))()
		f.awaitLength(f.direct, 0)
	})
}

func TestAnItemThatWasUnreadableForAMomentIsDelivered(t *testing.T) {
	t.Parallel()
	for name, waitsFirst := range map[string]bool{"listed": false, "put while the consumer waits": true} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, f *fixture) {
				hide := func() { f.putRaw("qn-", "a", client.WithNodeACL(client.WorldACL(client.PermAdmin))) }
				if !waitsFirst {
					hide()
				}
				defer f.consume(func(context.Context, *queue.Item) error { return nil })()
				f.awaitIdlers(1)
				if waitsFirst {
					hide()
				}
				time.Sleep(time.Second)
				_, err := f.Direct.SetACL(f.ctx, jobs+"/"+f.peek(f.direct)[0].ID, []client.ACL{client.WorldACL(client.PermAll)}, client.AnyVersion)
				require.NoError(t, err)
				time.Sleep(30 * time.Second)
				assert.Zero(t, f.length(f.direct))
			})
		})
	}
}
