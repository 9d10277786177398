package queue_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

// idle starts consumers behind a proxy, each with a Queue of its own, which pass on what they take.
func (f *fixture) idle(proxy *zktest.Proxy, n int, taken chan<- string) {
	c := proxy.Connect(f.t, client.WithSessionTimeout(10*time.Minute))
	for range n {
		testkit.Go(func() (any, error) {
			return nil, f.on(c).Consume(f.ctx, func(_ context.Context, item *queue.Item) error {
				taken <- string(item.Data)
				return nil
			})
		})
	}
}

// awaitIdlers waits until that many takes wait.
func (f *fixture) awaitIdlers(n int) {
	f.t.Helper()
	testkit.Eventually(f.t, func(c *assert.CollectT) { assert.Len(c, f.claimNodes("idle-"), n) })
}

func (f *fixture) claimNodes(prefix string) (found []string) {
	for _, dir := range []string{jobs + "/work", "/locks"} {
		names, _, _ := f.Direct.Children(f.ctx, dir) // one of the two is missing
		for _, name := range names {
			if strings.HasPrefix(name, prefix) {
				found = append(found, name)
			}
		}
	}
	return found
}

func TestOneItemWakesFewOfManyIdleConsumers(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, f *fixture) {
		const consumers = 200
		taken := make(chan string, 1)
		f.idle(f.Proxy, consumers, taken)
		f.awaitIdlers(consumers)
		f.Proxy.Reset()
		f.put(f.direct, "a")
		assert.Equal(t, "a", testkit.Receive(t, taken))
		f.awaitLength(f.direct, 0)
		f.awaitIdlers(consumers)
		assert.Less(t, len(f.Proxy.Requests()), 50)
	}
	t.Run("simple", func(t *testing.T) { inVirtualTime(t, test) })
	t.Run("framed", func(t *testing.T) { inVirtualTime(t, test, queue.WithLockPath("/locks")) })
}

func TestFrozenConsumersHoldNobodyUp(t *testing.T) {
	f := setUp(t)
	taken, frozen := make(chan string, 1), zktest.NewProxy(t, f.Connect)
	f.idle(frozen, 7, taken)
	f.idle(f.Proxy, 1, taken)
	f.awaitIdlers(8)
	frozen.BlackHole(zktest.Both)
	defer frozen.Heal()
	for _, text := range numbers(5) {
		f.put(f.direct, text)
		assert.Equal(t, text, testkit.Receive(t, taken))
	}
}

func TestTakeThatHasWaitedInVainLeavesNothing(t *testing.T) {
	f := setUp(t)
	ctx, cancel := context.WithCancel(f.ctx)
	taken := testkit.Go(func() (*queue.Item, error) { return f.q.Take(ctx) })
	f.awaitIdlers(1)
	cancel()
	require.ErrorIs(t, taken.Err(t), context.Canceled)
	testkit.AwaitChildren(t, f.Direct, "/", 0)
	testkit.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, testkit.Count(f.Proxy, zktest.Is(zktest.OpAddWatch)), testkit.Count(f.Proxy, zktest.Is(zktest.OpRemoveWatches)))
	})
}

func TestWaitsAndPrioritiesOnAServerWithoutPersistentWatches(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		q := f.on(zktest.Connect(t, f.Proxy.ConnectString(), testkit.OldServer))
		wait := func() *testkit.Future[*queue.Item] {
			f.Proxy.Reset()
			defer testkit.Eventually(t, func(c *assert.CollectT) {
				assert.GreaterOrEqual(c, testkit.Count(f.Proxy, func(r zktest.Request) bool { return r.Watch }), 2)
			})
			return testkit.Go(func() (*queue.Item, error) { return q.Take(f.ctx) })
		}
		taken := wait()
		f.put(f.direct, "a", "b", "c")
		require.NoError(t, taken.Value(t).Ack(f.ctx))
		require.NoError(t, f.direct.PutPriority(f.ctx, -1, []byte("urgent")))
		f.finish(q, "urgent", "b")

		c := f.take(f.direct, "c")
		taken = wait()
		require.NoError(t, c.Nack())
		assert.Equal(t, 2, taken.Value(t).Attempts)
	}, queue.WithPriorities())
}
