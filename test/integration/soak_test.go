//go:build soak

package integration

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// Each key is locked once, and while it is held a second caller waits for it
// and gives up. So every wait leaves a watch on a path of its own.
func TestSoakKeysAndCancelledWaits(t *testing.T) {
	const keys, stages, workers = 100_000, 10, 50
	// These are ZooKeeper's defaults, at which it reaps 167 containers a second.
	ctx, ensemble := t.Context(), zktest.NewEnsemble(t, 1,
		zktest.WithJavaProperty("znode.container.checkIntervalMs", "60000"), zktest.WithJavaProperty("znode.container.maxPerMinute", "10000"))
	holder, waiter := zktest.Connect(t, ensemble.ConnectString()), zktest.Connect(t, ensemble.ConnectString())
	cycle := func(key string) error {
		return lock.NewKeyed(holder, "/keys", key).Do(ctx, func(context.Context) error {
			_, err := lock.NewKeyed(waiter, "/keys", key, lock.WithMaxWait(20*time.Millisecond)).Acquire(ctx)
			if !errors.Is(err, context.DeadlineExceeded) {
				return errors.Join(errors.New("the wait was not cancelled"), err)
			}
			return nil
		})
	}
	watches := func(t require.TestingT) int {
		n, err := ensemble.Servers()[0].Watches(ctx)
		require.NoError(t, err)
		return n
	}
	left := func() int {
		_, stat, err := holder.Exists(ctx, "/keys")
		assert.NoError(t, err)
		return stat.NumChildren
	}

	goroutines := runtime.NumGoroutine()
	var firstHeap uint64
	for stage := range stages {
		var running sync.WaitGroup
		for worker := range workers {
			running.Go(func() {
				for i := worker; i < keys/stages && !t.Failed(); i += workers {
					assert.NoError(t, cycle(strconv.Itoa(stage*keys+i)))
				}
			})
		}
		running.Wait()
		assert.Less(t, watches(t), 10*workers)
		testkit.Eventually(t, func(collect *assert.CollectT) {
			assert.Zero(collect, watches(collect))
			assert.LessOrEqual(collect, runtime.NumGoroutine(), goroutines+3)
		})

		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		if stage == 0 {
			firstHeap = stats.HeapAlloc
		}
		t.Logf("%d keys: heap %d kB, %d goroutines, %d nodes left", (stage+1)*keys/stages, stats.HeapAlloc>>10, runtime.NumGoroutine(), left())
		require.Less(t, left(), keys/stages/2, "the keys' nodes are piling up")
		require.Less(t, stats.HeapAlloc, firstHeap+1<<20, "more than 12 bytes a key")
	}
	testkit.AwaitChildren(t, holder, "/keys", 0)
}
