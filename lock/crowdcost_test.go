//go:build peers

package lock_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// Each grant is followed by an arrival, so the line keeps its length through one whole pass.
func TestGrantCostsTheSameInAnyLine(t *testing.T) {
	bytesPerGrant := func(waiters int) int64 {
		rig, line := leasedRig(t), newCrowd(t)
		clients := []*client.Client{rig.Client, zktest.Connect(t, rig.Proxy.ConnectString())}
		defer clients[0].Close() // spares the server the withdrawals
		defer clients[1].Close()
		hold := acquire(line.ctx, t, lock.New(rig.Direct, lockPath))
		for i := range waiters {
			line.add(clients[i%2], 1)
		}
		awaitWatched(t, rig.Proxy, waiters+1)

		rig.Proxy.Reset()
		for i := range waiters {
			last := hold.Token()
			require.NoError(t, hold.Release())
			hold = testkit.Receive(t, line.granted)
			require.Greater(t, hold.Token(), last)
			line.add(clients[i%2], 1)
		}
		assert.LessOrEqual(t, len(rig.Proxy.Requests()), 10*waiters)
		assert.LessOrEqual(t, rig.Proxy.Notifications(), 3*waiters, "a release wakes no herd")
		return traffic(rig.Proxy) / int64(waiters)
	}
	short, long := bytesPerGrant(2*crowdSize), bytesPerGrant(20*crowdSize)
	t.Logf("bytes a grant: %d and %d", short, long)
	assert.LessOrEqual(t, long, 2*short)
}

func TestCrowdThatTriesASemaphoreCostsAsOneThatWaits(t *testing.T) {
	const callers = 200
	cost := func(acquire func(*lock.Semaphore, context.Context) (*lock.Hold, error)) int64 {
		ctx, rig := testkit.Context(t), leasedRig(t)
		defer rig.Client.Close()
		var all sync.WaitGroup
		for range callers {
			all.Go(func() {
				_, err := acquire(lock.NewSemaphore(rig.Client, poolPath, callers), ctx)
				assert.NoError(t, err)
			})
		}
		all.Wait()
		return traffic(rig.Proxy)
	}
	waiting, trying := cost((*lock.Semaphore).Acquire), cost((*lock.Semaphore).TryAcquire)
	t.Logf("bytes: %d waiting, %d trying", waiting, trying)
	assert.LessOrEqual(t, trying, 2*waiting)
}
