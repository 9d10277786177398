//go:build peers

package integration

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/internal/test/testkit"
)

func TestBarriersBesideCurator(t *testing.T) {
	t.Parallel()
	java, c := startPeer(t, "testdata/BarrierPeer.java")
	ctx := testkit.Context(t)
	start := func(call func(context.Context) error) *testkit.Future[any] {
		return testkit.Go(func() (any, error) { return nil, call(ctx) })
	}

	t.Run("simple", func(t *testing.T) {
		gate := barrier.New(c, "/gate")
		require.NoError(t, gate.Set(ctx))
		require.Equal(t, "false", java.Call(t, "wait 100"))
		java.Send(t, "wait 60000")
		require.NoError(t, gate.Remove(ctx))
		require.Equal(t, "true", java.Receive(t))

		require.NoError(t, gate.Set(ctx))
		require.NoError(t, gate.Set(ctx))
		java.Call(t, "remove")
		require.NoError(t, gate.Wait(ctx))

		java.Call(t, "set")
		require.NoError(t, gate.Set(ctx))
		waiter := start(gate.Wait)
		require.ErrorIs(t, gate.Wait(testkit.Timeout(t, 100*time.Millisecond)), context.DeadlineExceeded)
		require.False(t, waiter.Returned())
		java.Call(t, "remove")
		require.NoError(t, waiter.Err(t))
	})

	// Names are random, and the lowest has its own part in leaving, so each order runs often.
	t.Run("double", func(t *testing.T) {
		for round := range 16 {
			path := fmt.Sprint("/double-", round)
			a, b := barrier.NewDouble(c, path, 3, barrier.WithCuratorLayout()), barrier.NewDouble(c, path, 3, barrier.WithCuratorLayout())
			entering := start(a.Enter)
			var last *testkit.Future[any]
			arrivals := []func(){func() { java.Send(t, "enter "+path+" 3") }, func() { last = start(b.Enter) }}
			arrivals[round%2]()
			testkit.AwaitChildren(t, c, path, 2)
			require.False(t, entering.Returned())
			arrivals[1-round%2]()
			java.Receive(t)
			require.NoError(t, entering.Err(t))
			require.NoError(t, last.Err(t))

			leaving := start(a.Leave)
			departures := []func(){func() { java.Send(t, "leave") }, func() { last = start(b.Leave) }}
			departures[round/2%2]()
			testkit.Eventually(t, func(collect *assert.CollectT) {
				names, _, err := c.Children(ctx, path)
				require.NoError(collect, err)
				assert.LessOrEqual(collect, len(names), 3, "ready, the member inside, and perhaps the lowest")
			})
			require.False(t, leaving.Returned())
			departures[1-round/2%2]()
			java.Receive(t)
			require.NoError(t, leaving.Err(t))
			require.NoError(t, last.Err(t))
			testkit.AwaitChildren(t, c, path, 0)
		}
	})

	t.Run("the default layout refuses Curator's members", func(t *testing.T) {
		entering := start(barrier.NewDouble(c, "/mixed", 2).Enter)
		testkit.AwaitChildren(t, c, "/mixed", 1)
		java.Send(t, "enter /mixed 2")
		require.ErrorIs(t, entering.Err(t), barrier.ErrIncompatible)
		require.ErrorIs(t, barrier.NewDouble(c, "/mixed", 2).Enter(ctx), barrier.ErrIncompatible)
	})
}
