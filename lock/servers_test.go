//go:build zookeeper

package lock_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// The server of this test reaps nothing, so whatever goes was removed by the client.
func TestKeyedLockRemovesOnlyTheEmptyNodeThatItMade(t *testing.T) {
	t.Parallel()
	server := zktest.NewEnsemble(t, 1, zktest.WithJavaProperty("znode.container.checkIntervalMs", "3600000"))
	ctx, proxy := testkit.Context(t), zktest.NewProxy(t, server.ConnectString())
	c, direct := zktest.Connect(t, proxy.ConnectString()), zktest.Connect(t, server.ConnectString())
	use := func(c *client.Client, key string, meanwhile func(path string)) {
		m := lock.NewKeyed(c, "/keys", key)
		hold := acquire(ctx, t, m)
		meanwhile(m.Path())
		require.NoError(t, hold.Release())
	}
	nothing := func(string) {}

	use(zktest.Connect(t, server.ConnectString(), client.WithoutContainers()), "persistent", nothing)
	testkit.Create(t, c, "/keys/theirs")
	use(c, "theirs", nothing)
	use(c, "data", func(path string) {
		_, err := c.Set(ctx, path, []byte("note"), client.AnyVersion)
		require.NoError(t, err)
	})
	replace := func(path string) {
		_, err := direct.Multi(ctx, client.DeleteOp(path, client.AnyVersion), client.CreateOp(path, nil))
		require.NoError(t, err)
	}
	stalled, resume := proxy.Stall(func(r zktest.Request) bool { return r.Op == zktest.OpMulti && strings.Contains(r.Path, "late") })
	use(c, "replaced", nothing)
	replace("/keys/replaced")
	var waiter *testkit.Future[*lock.Hold]
	use(c, "wanted", func(path string) {
		waiter = testkit.Go(func() (*lock.Hold, error) { return lock.New(direct, path).Acquire(ctx) })
		testkit.AwaitChildren(t, c, path, 2)
	})
	use(c, "plain", nothing)
	use(c, "replaced-late", nothing)

	testkit.Receive(t, stalled)
	replace("/keys/replaced-late")
	resume()
	testkit.AwaitChildren(t, c, "/keys", 6)
	require.NoError(t, waiter.Value(t).Release())
	assert.ElementsMatch(t, []string{"persistent", "theirs", "data", "replaced", "replaced-late"}, testkit.AwaitChildren(t, c, "/keys", 5))
}

// It is not parallel, since it counts the process's goroutines.
func TestCancelledWaitsAndPerKeyLocksLeaveNothing(t *testing.T) {
	ensemble := zktest.NewEnsemble(t, 1)
	ctx := testkit.Context(t)
	c := zktest.Connect(t, ensemble.ConnectString()+"/app")
	hold := acquire(ctx, t, lock.New(c, lockPath))
	goroutines := runtime.NumGoroutine()

	random := rand.New(rand.NewPCG(5, 6))
	for i := range 300 {
		patience := lock.WithMaxWait(time.Duration(random.IntN(3000)) * time.Microsecond)
		_, err := lock.New(c, lockPath, patience).Acquire(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		if keyed, err := lock.NewKeyed(c, "/keys", strconv.Itoa(i), patience).Acquire(ctx); err == nil {
			require.NoError(t, keyed.Release())
		}
	}
	testkit.AwaitChildren(t, c, lockPath, 1)
	testkit.AwaitChildren(t, c, "/keys", 0)
	testkit.Eventually(t, func(collect *assert.CollectT) {
		watches, err := ensemble.Servers()[0].Watches(ctx)
		require.NoError(collect, err)
		assert.Equal(collect, 1, watches, "the holder's own")
		assert.LessOrEqual(collect, runtime.NumGoroutine(), goroutines+3)
	})
	require.NoError(t, hold.Release())
}

// This measures the whole process, so it is not parallel, and its server is not in memory.
func TestHoldsAreSmallAndRunNoGoroutine(t *testing.T) {
	const count = 200
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, goroutines := heap(), runtime.NumGoroutine()
	holds := make([]*lock.Hold, count)
	for i := range holds {
		holds[i] = acquire(ctx, t, lock.NewKeyed(c, "/keys", strconv.Itoa(i)))
	}
	testkit.Eventually(t, func(collect *assert.CollectT) { assert.Less(collect, runtime.NumGoroutine(), goroutines+10) })
	assert.Less(t, (heap()-before)/count, int64(4096))
	runtime.KeepAlive(holds)
}
