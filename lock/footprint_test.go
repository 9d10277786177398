package lock_test

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// These tests are not parallel, since they measure the whole process.

func TestErrDoesNotAllocate(t *testing.T) {
	hold := acquire(testkit.Context(t), t, lock.NewMulti(zktest.Connect(t, zktest.Chroot(t)), bothPaths))
	assert.Zero(t, testing.AllocsPerRun(10_000, func() { _ = hold.Err() }))
}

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
