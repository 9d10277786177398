//go:build peers

package integration

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func TestMemoryGoesBackAfterABurst(t *testing.T) { // alone, as it measures the whole process
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	// A server keeps its latest writes in memory, where these would leave too little for other tests.
	server := zktest.NewEnsemble(t, 1)
	ctx, c := testkit.Context(t), zktest.Connect(t, server.ConnectString())
	data := make([]byte, 1_000_000)
	before := heap()
	var burst sync.WaitGroup
	for range 100 {
		burst.Go(func() {
			_, err := c.Set(ctx, "/", data, client.AnyVersion)
			assert.NoError(t, err)
		})
	}
	burst.Wait()
	_, _, err := c.Get(ctx, "/")
	require.NoError(t, err)
	testkit.Eventually(t, func(collect *assert.CollectT) { assert.Less(collect, heap()-before, int64(len(data)/2)) })
	runtime.KeepAlive(data)
}
