package shard_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

func TestCountChangesOnlyOnceEveryFunctionHasReturned(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	f := newFleet(t, rig.Direct, 8)
	work, told, finish := slowToStop(t)
	old := f.startWith(rig.Direct, "old", work, shard.WithGrace(time.Hour))
	f.settle("old")

	err := shard.New(rig.Client, root, 4, "new").Run(ctx, untilTold)
	require.ErrorIs(t, err, shard.ErrCountMismatch)
	require.ErrorContains(t, err, "this one has 4, and those that have joined have 8")
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.AnyWrite))

	old.cancel()
	testkit.Receive(t, told)
	require.ErrorIs(t, shard.New(rig.Client, root, 4, "new").Run(ctx, untilTold), shard.ErrCountMismatch)
	finish()
	old.stop(t)

	// Both set out to change the count, and the slower one must not take the other for a rival.
	f = newFleet(t, rig.Direct, 4)
	stalled, resume := rig.Proxy.Stall(zktest.AnyWrite)
	f.start(rig.Client, "slower")
	testkit.Receive(t, stalled)
	f.start(rig.Direct, "faster")
	f.settle("faster")
	resume()
	f.settle("faster", "slower")
}

func TestCountThatChangesWhileAWorkerJoinsIsNoticed(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	stalled, resume := rig.Proxy.Stall(func(r zktest.Request) bool { return strings.HasSuffix(r.Path, "/workers/late") })
	lateFleet, f := newFleet(t, rig.Direct, 8), newFleet(t, rig.Direct, 4)
	late := lateFleet.start(rig.Client, "late")
	testkit.Receive(t, stalled)
	f.start(rig.Direct, "early")
	f.settle("early")
	resume()
	require.ErrorIs(t, late.Err(t), shard.ErrCountMismatch)
	assert.Zero(t, lateFleet.takeStarts())
	f.settle("early")
}

func TestOthersDataIsNotReplaced(t *testing.T) {
	t.Parallel()
	for _, data := range []string{"ann, bob", `{"size":3}`, `{"count":2000000000}`} {
		ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
		_, err := c.Create(ctx, root+"/workers", []byte(data), client.WithParents())
		require.NoError(t, err)
		require.ErrorIs(t, shard.New(c, root, 4, "a").Run(ctx, untilTold), shard.ErrIncompatible)
		_, err = shard.Read(ctx, c, root)
		require.ErrorIs(t, err, shard.ErrIncompatible)
		kept, _, err := c.Get(ctx, root+"/workers")
		require.NoError(t, err)
		assert.Equal(t, data, string(kept))
	}
}

func TestIDOfARunningWorkerIsRefused(t *testing.T) {
	t.Parallel()
	// With sessions this long, the test would run out of time if the newcomer waited for one.
	long := client.WithSessionTimeout(10 * time.Minute)
	ctx, connect := testkit.Context(t), zktest.Chroot(t)
	c := zktest.Connect(t, connect, long)
	f := newFleet(t, c, 4)
	f.start(c, "a")
	f.settle("a")
	for _, other := range []*client.Client{zktest.Connect(t, connect, long), c} {
		err := f.start(other, "a").Err(t)
		require.ErrorIs(t, err, shard.ErrIDInUse)
		require.ErrorContains(t, err, `"a" is running`)
	}
	testkit.Create(t, c, root+"/workers/b")
	require.ErrorIs(t, shard.New(c, root, 4, "b").Run(ctx, untilTold), shard.ErrIDInUse)
	f.settle("a")
	assert.Equal(t, 4, f.takeStarts())
}

// awaitQuestion waits until a newcomer has asked after a worker's node.
func awaitQuestion(t *testing.T, c *client.Client, id string) {
	eventually(t, func(collect *assert.CollectT) {
		_, stat, err := c.Get(t.Context(), root+"/workers/"+id)
		require.NoError(collect, err)
		assert.EqualValues(collect, 1, stat.Version)
	})
}

func TestRestartWaitsForTheSessionOfTheOldProcess(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	f := newFleet(t, rig.Direct, 4)
	old := f.start(rig.Client, "a", shard.WithGrace(time.Hour))
	f.start(rig.Direct, "b")
	f.settle("a", "b")
	before := f.owners()
	f.takeStarts()

	rig.Proxy.Refuse()
	require.NoError(t, rig.Client.Close())
	require.ErrorIs(t, old.Err(t), client.ErrClosed)
	f.start(rig.Direct, "a", shard.WithGrace(time.Hour))
	awaitQuestion(t, rig.Direct, "a")
	require.NoError(t, rig.Proxy.ExpireSessions(testkit.Context(t)))
	f.settle("a", "b")
	assert.Equal(t, before, f.owners())
	assert.Equal(t, 2, f.takeStarts())
}

func TestRestartWaitsForAWorkerThatIsStopping(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	f := newFleet(t, rig.Direct, 1)
	work, told, finish := slowToStop(t)
	old := f.startWith(rig.Client, "a", work)
	f.settle("a")
	old.cancel()
	testkit.Receive(t, told)
	f.start(rig.Direct, "a")
	eventually(t, func(collect *assert.CollectT) {
		data, _, err := rig.Direct.Get(t.Context(), root+"/workers/a")
		require.NoError(collect, err)
		assert.JSONEq(collect, `{"stopping":true}`, string(data))
	})
	finish()
	old.stop(t)
	f.settle("a")
}

func TestAnyTextIsAnID(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	ids := []string{".", "..", "%2E", "a/b", "a%2Fb", "../x", " ", "\x00\n", "😀\ufffd", "[::1]:80", "latch-0000000001", strings.Repeat("é", 128)}
	f := newFleet(t, c, len(ids))
	for _, id := range ids {
		f.start(c, id)
	}
	f.settle(ids...)
}

func TestWorkerMendsItsOwnNode(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := zktest.NewMemory(t).Connect(t)
		f := newFleet(t, c, 4)
		f.start(c, "a", shard.WithGrace(time.Minute))
		f.settle("a")
		for _, harm := range []string{"junk", `{"stopping":true}`} {
			_, err := c.Set(t.Context(), root+"/workers/a", []byte(harm), client.AnyVersion)
			require.NoError(t, err)
			time.Sleep(time.Second)
			data, _, err := c.Get(t.Context(), root+"/workers/a")
			require.NoError(t, err)
			assert.JSONEq(t, `{"grace_ms":60000}`, string(data))
			require.ErrorIs(t, f.start(c, "a").Err(t), shard.ErrIDInUse)
		}
		assert.Equal(t, 4, f.takeStarts())
	})
}

func TestIDOfADeletedNodeIsFreeOnTheSameClient(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := zktest.NewMemory(t).Connect(t)
		f := newFleet(t, c, 1)
		work, _, finish := slowToStop(t)
		old := f.startWith(c, "a", work)
		f.settle("a")
		old.cancel()
		time.Sleep(time.Second)
		f.start(c, "a")
		time.Sleep(time.Second)
		require.NoError(t, c.Delete(t.Context(), root+"/workers/a", client.AnyVersion))
		time.Sleep(time.Second)
		testkit.AwaitChildren(t, c, root+"/shards/0", 2)
		finish()
		old.stop(t)
		f.settle("a")
	})
}
