//go:build peers

package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
)

func TestLiveLimitBesideCurator(t *testing.T) {
	t.Parallel()
	java, c := startPeer(t, "testdata/LimitPeer.java")
	ctx := testkit.Context(t)
	s, limit := lock.NewLiveSemaphore(c, "/pool", "/pool/limit"), counter.New(c, "/pool/limit", counter.WithInt32())
	start := func() *testkit.Future[*lock.Hold] {
		return testkit.Go(func() (*lock.Hold, error) { return s.Acquire(ctx) })
	}
	awaitHolds := func(want ...bool) {
		t.Helper()
		testkit.AwaitChildren(t, c, "/pool/leases", len(want))
		testkit.Eventually(t, func(collect *assert.CollectT) {
			all, err := lock.Contenders(ctx, c, "/pool")
			require.NoError(collect, err)
			var holds []bool
			for _, one := range all {
				holds = append(holds, one.Holds)
			}
			assert.Equal(collect, want, holds)
		})
	}

	// Java seeds the counter.
	require.ErrorIs(t, start().Err(t), lock.ErrBadLimit)
	require.Equal(t, "1", java.Call(t, "start 1"))
	first := start().Value(t)
	require.Equal(t, "false", java.Call(t, "lease 100"))
	awaitHolds(true)

	// Each side raises it for the other's waiter.
	java.Send(t, "lease 60000")
	awaitHolds(true, false)
	require.NoError(t, limit.Set(ctx, 2))
	require.Equal(t, "true", java.Receive(t))
	waiter := start()
	awaitHolds(true, true, false)
	java.Call(t, "set 3")
	second := waiter.Value(t)

	// Java lowers it, and Go waits until there is room.
	java.Call(t, "set 2")
	awaitHolds(true, true, true)
	require.NoError(t, first.Release())
	_, err := s.TryAcquire(ctx)
	require.ErrorIs(t, err, lock.ErrHeld)
	waiter = start()
	awaitHolds(true, true, false)
	java.Call(t, "return")
	require.NoError(t, waiter.Value(t).Release())
	require.NoError(t, second.Release())

	// Go pauses Java, which learns of that by a watch.
	require.NoError(t, limit.Set(ctx, 0))
	for java.Call(t, "lease 100") == "true" {
		require.NoError(t, ctx.Err())
		java.Call(t, "return")
	}
	awaitHolds()
	java.Send(t, "lease 60000")
	awaitHolds(false)
	require.NoError(t, limit.Set(ctx, 1))
	require.Equal(t, "true", java.Receive(t))
}
