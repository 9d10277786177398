package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/shard"
)

func readSchedule(t *testing.T, c *client.Client) {
	ctx := testkit.Context(t)
	stored, err := schedule.ReadStatus(ctx, c, schedulePath)
	require.NoError(t, err)
	assert.Equal(t, "every 1s", stored.Spec)
	assert.Equal(t, schedule.Failed, stored.Last.Outcome)
	assert.Equal(t, jobFailure, stored.Last.Error)
	assert.Equal(t, 1, stored.Last.Number)
	assert.Positive(t, stored.Last.Token)
	assert.Equal(t, time.Second, stored.Last.Due.Sub(stored.LastSuccess))
	assert.Equal(t, time.Second, stored.Next.Sub(stored.Last.Due))
	assert.True(t, stored.Last.Retry.After(stored.Last.Ended))
}

// A worker that starts again with today's version must get the shards that it had.
func readShards(t *testing.T, c *client.Client) {
	ctx := testkit.Context(t)
	stored, err := shard.Read(ctx, c, shardsPath)
	require.NoError(t, err)
	assert.Equal(t, workerIDs, stored.Workers)
	assert.True(t, stored.Settled())
	for _, id := range workerIDs {
		assert.Len(t, shardsOf(stored, id), shardCount/len(workerIDs))
	}

	// The old workers' sessions end.
	for node, err := range c.Walk(ctx, shardsPath) {
		require.NoError(t, err)
		if node.Stat.EphemeralOwner != 0 {
			require.NoError(t, c.Delete(ctx, node.Path, client.AnyVersion))
		}
	}
	stop := startWorkers(ctx, c)
	defer stop()
	resumed, err := shard.Read(ctx, c, shardsPath)
	require.NoError(t, err)
	assert.Equal(t, shardsOf(stored, workerIDs[0]), shardsOf(resumed, workerIDs[0]))
}
