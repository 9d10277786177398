package queue_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

func TestTryTakeOnADeposedLeaderDoesNotSayEmpty(t *testing.T) {
	t.Parallel()
	ctx, ensemble := testkit.Context(t), zktest.NewEnsemble(t, 3, zktest.WithConfig("syncLimit=100"))
	leader, err := ensemble.Leader(ctx)
	require.NoError(t, err)
	followers, err := ensemble.Followers(ctx)
	require.NoError(t, err)
	c := zktest.Connect(t, leader.Addr(), testkit.NoRetries)

	// The followers restart to elect a leader at once, while the old one still serves.
	leader.Isolate(zktest.Both)
	for _, follower := range followers {
		require.NoError(t, follower.Restart(ctx))
	}
	require.NoError(t, queue.New(zktest.Connect(t, followers[0].Addr()), jobs).Put(ctx, []byte("a")))

	_, err = queue.New(c, jobs).TryTake(ctx)
	require.NotErrorIs(t, err, queue.ErrEmpty)
	require.ErrorIs(t, err, client.ErrConnectionLost)
}
