package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

// A claim that is deleted while its holder cannot hear of it really overlaps the next.
func TestCatchesOverlappingClaims(t *testing.T) {
	t.Parallel()
	ctx, connect := t.Context(), zktest.Chroot(t)
	proxy := zktest.NewProxy(t, connect)
	operator := zktest.Connect(t, connect)
	near := queue.New(operator, "/q")
	far := queue.New(zktest.Connect(t, proxy.ConnectString(), client.WithSessionTimeout(time.Minute)), "/q")
	lane := &queueLane{claims: new(claimBook)}
	_, data := lane.books.newBatch(1)
	require.NoError(t, near.Put(ctx, data...))
	take := func(q *queue.Queue) *queue.Item {
		item, err := q.Take(ctx)
		require.NoError(t, err)
		t.Cleanup(func() { _ = item.Nack() })
		return item
	}

	first := take(near)
	require.NoError(t, lane.deliver(0, first))
	require.NoError(t, first.Nack())
	second := take(far)
	require.NoError(t, lane.deliver(0, second))

	proxy.BlackHole(zktest.Outbound)
	defer proxy.Heal()
	require.NoError(t, operator.DeleteTree(ctx, "/q/work/qn-0000000001"))
	require.ErrorContains(t, lane.deliver(0, take(near)), "claimed twice at once")
}
