package integration

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

func TestReleaseGoesAheadOfCallsThatWait(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(10*time.Minute))
	hold := acquire(t, rig.Client)
	rig.Proxy.BlackHole(zktest.Outbound)
	var writes []*testkit.Future[any]
	for range 100 {
		writes = append(writes, testkit.Go(func() (any, error) { return rig.Client.Set(ctx, "/", make([]byte, 50_000), client.AnyVersion) }))
	}
	testkit.Eventually(t, func(collect *assert.CollectT) {
		assert.Positive(collect, testkit.Count(rig.Proxy, zktest.Is(zktest.OpSet)))
	})

	require.NoError(t, hold.Release())
	require.NoError(t, acquire(t, rig.Direct).Err())
	assert.Less(t, testkit.Count(rig.Proxy, zktest.Is(zktest.OpSet)), len(writes)/2)
	rig.Proxy.Heal()
	for _, write := range writes {
		write.Value(t)
	}
}

func TestAcquireThatGivesUpBeforeItIsSentCreatesNothing(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(10*time.Minute))
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpSet))
	write := testkit.Go(func() (any, error) { return rig.Client.Set(ctx, "/", make([]byte, 1_000_000), client.AnyVersion) })
	testkit.Receive(t, stalled)
	_, err := lock.New(rig.Client, "/lock").Acquire(testkit.Timeout(t, 100*time.Millisecond))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	_, err = rig.Client.GetMany(testkit.Timeout(t, 100*time.Millisecond), "/a", "/b", "/c")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	resume()
	write.Value(t)
	require.NoError(t, rig.Client.Sync(ctx, "/"))
	assert.Equal(t, []zktest.Op{zktest.OpSet, zktest.OpSync}, testkit.Ops(rig.Proxy))
}

func TestTakeThatGivesUpBeforeItsClaimIsSentClaimsNothing(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(10*time.Minute))
	q := queue.New(rig.Client, "/queue")
	require.NoError(t, q.Put(ctx, nil))
	reading, resumeRead := rig.Proxy.Stall(zktest.Is(zktest.OpGet))
	take := testkit.Go(func() (any, error) { return q.Take(testkit.Timeout(t, 2*time.Second)) })
	testkit.Receive(t, reading)
	rig.Proxy.Reset()
	writing, resumeWrite := rig.Proxy.Stall(zktest.Is(zktest.OpSet))
	write := testkit.Go(func() (any, error) { return rig.Client.Set(ctx, "/", make([]byte, 1_000_000), client.AnyVersion) })
	time.Sleep(200 * time.Millisecond) // so that the write waits ahead of the claim
	resumeRead()
	testkit.Receive(t, writing)
	require.ErrorIs(t, take.Err(t), context.DeadlineExceeded)
	resumeWrite()
	write.Value(t)
	require.NoError(t, rig.Client.Sync(ctx, "/"))
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.Is(zktest.OpMulti)))
}

func TestConsumeWaitsWhileItsSessionIsFull(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithMaxRequestSize(4096), client.WithSessionTimeout(10*time.Minute))
	require.NoError(t, queue.New(rig.Direct, "/jobs").Put(ctx, nil))
	testkit.Create(t, rig.Client, "/full")
	var err error
	for err == nil {
		_, err = rig.Client.Create(ctx, "/full/", nil, client.WithMode(client.EphemeralSequential))
	}
	require.ErrorIs(t, err, client.ErrTooLarge)

	consuming, stop := context.WithCancel(ctx)
	consumer := testkit.Go(func() (any, error) {
		return nil, queue.New(rig.Client, "/jobs").Consume(consuming, func(context.Context, *queue.Item) error {
			stop()
			return nil
		})
	})
	testkit.Eventually(t, func(collect *assert.CollectT) {
		reads := testkit.Count(rig.Proxy, func(r zktest.Request) bool { return r.Op == zktest.OpGet })
		assert.Greater(collect, reads, 1, "it has read the item again")
	})
	require.NoError(t, rig.Client.DeleteTree(ctx, "/full"))
	require.ErrorIs(t, consumer.Err(t), context.Canceled)
}

// A stuckWriter blocks until it is closed.
type stuckWriter chan struct{}

func (w stuckWriter) Write(p []byte) (int, error) {
	<-w
	return len(p), nil
}

func TestClientWhoseLogIsStuckReconnectsAndCloses(t *testing.T) {
	t.Parallel()
	log := make(stuckWriter)
	defer close(log)
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithLogger(slog.New(slog.NewTextHandler(log, nil))))
	hold := acquire(t, rig.Client)
	for range 3 {
		rig.Proxy.Cut()
		require.NoError(t, rig.Client.CatchUp(ctx, "/"))
	}
	require.NoError(t, hold.Err())
	for range 5000 {
		rig.Client.Logger().Warn(strings.Repeat("x", 100))
	}
	testkit.Go(func() (any, error) { return nil, rig.Client.Close() }).Value(t)
}
