package oteldocent_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

func TestSeriesStartAtZero(t *testing.T) {
	t.Parallel()
	m := newTelemetry()
	assert.Equal(t, series{"": 0}, m.series(t, "docent.client.connected"))
	assert.Equal(t, series{"": 0}, m.series(t, "docent.lease.late_renewals"))
	assert.Equal(t, series{"connected": 0, "suspended": 0, "expired": 0, "closed": 0}, m.series(t, "docent.client.state_changes"))
	assert.Equal(t, series{"connection_lost": 0, "throttled": 0, "other": 0}, m.series(t, "docent.client.retries"))

	c := zktest.Connect(t, zktest.Chroot(t), m.hook)
	named := c.Named("n")
	lock.New(c, "/unnamed")
	lock.NewKeyed(named, "/keys", "key")
	lock.NewMulti(named, []string{"/a", "/b"})
	lock.NewSemaphore(named, "/semaphore", 2)
	rwlock.New(named, "/rw")
	election.New(named, "/election", "me")
	queue.New(named, "/queue")
	shard.New(named, "/shards", 4, "me")
	schedule.New(named, "/schedule", schedule.Every(time.Hour))
	recipes.NewLine(named, "/own", recipes.Rule{Recipe: "own", Takes: "job-"})
	_, err := schedule.ReadStatus(t.Context(), c.Named("onlooker"), "/schedule")
	require.ErrorIs(t, err, client.ErrNoNode)
	require.NoError(t, c.Close())

	active, losses := series{"mutex": 0}, series{}
	for _, reason := range []string{"lease_lapsed", "session_expired", "node_deleted", "client_closed", "other"} {
		losses[reason+" mutex"] = 0
		for _, recipe := range []string{
			"mutex", "multi_lock", "semaphore", "read_lock", "write_lock", "election", "queue", "shard", "schedule", "other",
		} {
			active["n "+recipe], losses["n "+reason+" "+recipe] = 0, 0
		}
	}
	assert.Equal(t, active, m.series(t, "docent.hold.active"))
	assert.Equal(t, losses, m.series(t, "docent.hold.losses"))
	assert.Equal(t, series{"n election": 0, "n schedule": 0}, m.series(t, "docent.leader"))
	assert.Equal(t, series{
		"n ok schedule": 0, "n failed schedule": 0, "n interrupted schedule": 0,
		"n ok shard": 0, "n failed shard": 0, "n interrupted shard": 0,
		"n ok queue": 0, "n failed queue": 0, "n interrupted queue": 0,
	}, m.series(t, "docent.runs"))
}

func TestEveryRecipeCarriesItsName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTelemetry()
		ctx, c := t.Context(), zktest.NewMemory(t).Connect(t, m.hook).Named("n")
		rw, q := rwlock.New(c, "/rw"), queue.New(c, "/queue")
		require.NoError(t, lock.NewKeyed(c, "/keys", "key").Do(ctx, nothing))
		require.NoError(t, lock.NewMulti(c, []string{"/a", "/b"}).Do(ctx, nothing))
		require.NoError(t, lock.NewSemaphore(c, "/semaphore", 2).Do(ctx, nothing))
		require.NoError(t, rw.Read().Do(ctx, nothing))
		require.NoError(t, rw.Write().Do(ctx, nothing))
		require.NoError(t, election.New(c, "/election", "me").Run(ctx, nothing))
		require.NoError(t, recipes.NewLine(c, "/own", recipes.Rule{Recipe: "own", Takes: "job-"}).Do(ctx, nothing))
		require.NoError(t, barrier.New(c, "/barrier").Wait(ctx))
		require.NoError(t, barrier.NewDouble(c, "/double", 1).Enter(ctx))
		require.NoError(t, q.Put(ctx, []byte("a")))
		briefly := func() context.Context { return testkit.Timeout(t, 90*time.Second) }
		for _, err := range []error{
			q.Consume(briefly(), func(context.Context, *queue.Item) error { return nil }),
			shard.New(c, "/shards", 1, "me").Run(briefly(), func(context.Context, shard.Shard) error { return nil }),
			schedule.New(c, "/schedule", schedule.Every(time.Minute)).Run(briefly(), func(context.Context, schedule.Run) error { return nil }),
		} {
			require.ErrorIs(t, err, context.DeadlineExceeded)
		}
		require.NoError(t, c.Close())

		waits := m.series(t, "docent.wait.duration")
		for _, recipe := range []string{
			"mutex", "multi_lock", "semaphore", "read_lock", "write_lock", "election", "other",
			"barrier", "double_barrier", "queue", "shard", "schedule",
		} {
			assert.Contains(t, waits, "n ok "+recipe)
		}
		assert.Equal(t, series{"n ok shard": 1, "n ok schedule": 1, "n ok queue": 1}, m.risen(t, "docent.runs"))
		assert.Empty(t, m.risen(t, "docent.hold.active"))
		for _, span := range m.spans.Ended() {
			assert.Contains(t, span.Attributes(), attribute.String("docent.name", "n"), span.Name())
		}
	})
}

func TestGaugesFollowTheLeader(t *testing.T) {
	t.Parallel()
	ctx, m := testkit.Context(t), newTelemetry()
	rig := testkit.NewRig(t, m.hook)
	standby := zktest.Connect(t, rig.Connect, m.hook)
	await := func(want series) {
		t.Helper()
		testkit.Eventually(t, func(t *assert.CollectT) {
			assert.Equal(t, want, m.series(t, "docent.leader"))
			assert.Equal(t, want, m.series(t, "docent.hold.active"))
		})
	}
	first, err := election.New(rig.Client.Named("a"), "/election", "a").Campaign(ctx)
	require.NoError(t, err)
	second := testkit.Go(func() (*election.Hold, error) {
		return election.New(standby.Named("b"), "/election", "b").Campaign(ctx)
	})
	await(series{"a election": 1, "b election": 0})

	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	require.NoError(t, second.Err(t))
	await(series{"a election": 0, "b election": 1})

	require.ErrorIs(t, first.Release(), election.ErrLost) // which must not count again
	require.NoError(t, rig.Client.Close())
	require.NoError(t, standby.Close())
	assert.Equal(t, series{"a election": 0, "b election": 0}, m.series(t, "docent.leader"))
}

func TestNamesAreBounded(t *testing.T) {
	t.Parallel()
	const kept, excess = 100, 900
	m := newTelemetry()
	c := zktest.Connect(t, zktest.Chroot(t), m.hook)
	for i := range kept + excess {
		c.Named(fmt.Sprint("\xff", i)).Report(t.Context(), client.Event{Kind: client.HoldsChanged, Recipe: client.RecipeMutex, Change: 1})
	}
	require.NoError(t, c.Close())

	active := m.series(t, "docent.hold.active")
	assert.Len(t, active, kept+1)
	assert.EqualValues(t, 1, active["\uFFFD99 mutex"])
	assert.EqualValues(t, excess, active["other mutex"])
}
