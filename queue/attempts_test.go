package queue_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

var slowly = queue.WithBackoff(time.Hour, time.Hour)

// putTried puts an item that has had one attempt.
func (f *fixture) putTried(text string) {
	f.t.Helper()
	f.put(f.direct, text)
	require.NoError(f.t, f.take(f.direct, text).Nack())
	f.awaitNoClaims()
}

func (f *fixture) neverCalled(context.Context, *queue.Item) error {
	assert.Fail(f.t, "the function was called")
	return nil
}

func TestRestartsDuringTheBackoffUseNoAttempt(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]func(*client.Client, *zktest.Proxy, context.CancelFunc) error{
		"cancel": func(_ *client.Client, _ *zktest.Proxy, cancel context.CancelFunc) error { cancel(); return nil },
		"close":  func(c *client.Client, _ *zktest.Proxy, _ context.CancelFunc) error { return c.Close() },
		"expiry": func(_ *client.Client, proxy *zktest.Proxy, cancel context.CancelFunc) error {
			defer cancel()
			proxy.Refuse()
			return proxy.ExpireSessions(t.Context())
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.putTried("poison")
			for range 3 {
				proxy := zktest.NewProxy(t, f.Connect)
				c := zktest.Connect(t, proxy.ConnectString())
				ctx, cancel := context.WithCancel(f.ctx)
				pool := testkit.Go(func() (any, error) { return nil, f.on(c).Consume(ctx, f.neverCalled, slowly) })
				f.awaitIdlers(1)
				require.NoError(t, restart(c, proxy, cancel))
				require.Error(t, pool.Err(t))
				cancel()
				f.awaitIdlers(0)
			}

			attempts, dead := make(chan int, 9), queue.New(f.Client, "/dead")
			stop := f.consume(func(_ context.Context, item *queue.Item) error {
				attempts <- item.Attempts
				return errPoison
			}, quickly, queue.WithDeadLetter(dead, 3))
			f.awaitLength(dead, 1)
			stop()
			require.Len(t, attempts, 2)
			assert.Equal(t, []int{2, 3}, []int{<-attempts, <-attempts})
		})
	}
}

func TestTakeThatIsCancelledAsItClaimsUsesNoAttempt(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		f.putTried("a")
		f.put(f.direct, "b")
		ctx, cancel := context.WithCancel(f.ctx)
		stalled, resume := f.Proxy.Stall(zktest.Is(zktest.OpMulti))
		taken := testkit.Go(func() ([]*queue.Item, error) { return f.q.TakeBatch(ctx, 2) })
		testkit.Receive(t, stalled)
		cancel()
		require.ErrorIs(t, taken.Err(t), context.Canceled)
		resume()
		require.NoError(t, f.Client.Sync(f.ctx, "/"))
		f.awaitNoClaims()
		q := f.on(f.Direct)
		assert.Equal(t, 2, f.take(q, "a").Attempts)
		assert.Equal(t, 1, f.take(q, "b").Attempts)
	})
}

func TestTakeUnderALostHoldUsesNoAttempt(t *testing.T) {
	f := setUp(t)
	f.put(f.direct, "a")
	hold, lose := zktest.NewHold(t)
	lose()
	_, err := f.q.Take(context.WithoutCancel(hold.Context()))
	require.ErrorIs(t, err, queue.ErrLost)
	assert.Equal(t, 1, f.take(f.direct, "a").Attempts)
}

func TestCrashDuringARetryCounts(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.putTried("a")
			sprung := drop(f.Proxy, zktest.Is(zktest.OpMulti))
			err := f.q.Consume(f.ctx, func(ctx context.Context, item *queue.Item) error {
				assert.Equal(t, 2, item.Attempts)
				_, err := f.Client.Multi(f.ctx, item.Guard())
				assert.NoError(t, err)
				go f.Client.Close()
				<-ctx.Done()
				return nil
			}, quickly)
			require.ErrorIs(t, err, client.ErrClosed)
			testkit.Receive(t, sprung)
			assert.Equal(t, 3, f.take(f.direct, "a").Attempts)
		})
	}
}

func TestVersionAloneCountsTheAttemptsOfAnItemThatAllowsNoChild(t *testing.T) {
	f := setUp(t)
	f.putRaw("qn-", "a", client.WithNodeACL(client.WorldACL(client.PermRead|client.PermWrite)))
	for range 2 {
		_, err := f.Direct.Set(f.ctx, jobs+"/qn-0000000000", []byte("a"), client.AnyVersion)
		require.NoError(t, err)
	}
	attempts := make(chan int, 1)
	defer f.consume(func(_ context.Context, item *queue.Item) error {
		attempts <- item.Attempts
		return nil
	}, quickly)()
	assert.Equal(t, 3, testkit.Receive(t, attempts))
	f.awaitLength(f.direct, 0)
}
