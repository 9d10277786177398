//go:build peers

package queue_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

func TestTryTakeOnADeposedLeaderDoesNotSayEmpty(t *testing.T) {
	t.Parallel()
	ensemble := zktest.NewEnsemble(t, 3, zktest.WithConfig("syncLimit=1000"))
	ctx := testkit.Context(t)
	leader, err := ensemble.Leader(ctx)
	require.NoError(t, err)
	followers, err := ensemble.Followers(ctx)
	require.NoError(t, err)
	c := zktest.Connect(t, leader.Addr(), client.WithSessionTimeout(10*time.Minute))

	// The followers restart to elect a leader at once, while the old one still serves.
	leader.Isolate(zktest.Both)
	for _, follower := range followers {
		require.NoError(t, follower.Kill())
	}
	for _, follower := range followers {
		require.NoError(t, follower.Restart(ctx))
	}
	require.NoError(t, queue.New(zktest.Connect(t, followers[0].Addr()), jobs).Put(ctx, []byte("a")))
	require.NoError(t, c.Sync(ctx, "/"), "the old leader must still answer")

	_, err = queue.New(c, jobs).TryTake(testkit.Timeout(t, time.Second))
	require.NotErrorIs(t, err, queue.ErrEmpty)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}
