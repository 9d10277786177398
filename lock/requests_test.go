package lock_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// leasedRig has a parent that stays, and a lease that needs no renewal.
func leasedRig(t *testing.T) *testkit.Rig {
	t.Helper()
	rig := testkit.NewRig(t, client.WithSessionTimeout(10*time.Minute))
	_, err := rig.Client.Create(t.Context(), lockPath, nil, client.WithParents())
	require.NoError(t, err)
	require.NoError(t, acquire(t.Context(), t, lock.New(rig.Client, lockPath)).Release())
	rig.Proxy.Reset()
	return rig
}

func TestFreeLockTakesOneRoundTripAndItsReleaseAnother(t *testing.T) {
	t.Parallel()
	rig := leasedRig(t)
	hold := inOneFlight(t, rig, lock.New(rig.Client, lockPath), map[zktest.Op]int{zktest.OpCreate: 1, zktest.OpChildren: 1}).Value(t)
	rig.Proxy.Heal()

	require.NoError(t, hold.Release())
	watchesItself := zktest.Is(zktest.OpGet) // if the hold was slow to end
	assert.Equal(t, 3, testkit.Count(rig.Proxy, func(r zktest.Request) bool { return !watchesItself(r) && r.Op != zktest.OpRemoveWatches }))
}

func TestHandOffNeedsNoRequestFromTheSuccessor(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), leasedRig(t)
	first := acquire(ctx, t, lock.New(rig.Direct, lockPath))
	second := enqueue(ctx, t, rig.Direct, 2)
	third := enqueue(ctx, t, rig.Client, 3)
	awaitWatches(t, rig.Proxy, 3)

	rig.Proxy.Reset()
	require.NoError(t, first.Release())
	testkit.Eventually(t, func(collect *assert.CollectT) {
		assert.Equal(collect, []zktest.Op{zktest.OpChildren}, testkit.Ops(rig.Proxy), "it looks ahead")
	})
	require.NoError(t, rig.Client.Sync(ctx, "/")) // which is answered after the listing

	rig.Proxy.BlackHole(zktest.Inbound)
	defer rig.Proxy.Heal()
	require.NoError(t, second.Value(t).Release())
	require.NoError(t, third.Value(t).Err())
}

// inOneFlight starts an acquire, and lets its replies through once it has sent all of want.
// No later request gets through until the proxy is healed.
func inOneFlight(t *testing.T, rig *testkit.Rig, m locker, want map[zktest.Op]int) *testkit.Future[*lock.Hold] {
	t.Helper()
	rig.Proxy.Reset()
	rig.Proxy.BlackHole(zktest.Outbound)
	acquiring := testkit.Go(func() (*lock.Hold, error) { return m.Acquire(testkit.Context(t)) })
	testkit.Eventually(t, func(collect *assert.CollectT) { assert.Equal(collect, want, countOps(rig.Proxy)) })
	rig.Proxy.BlackHole(zktest.Inbound)
	return acquiring
}

func countOps(proxy *zktest.Proxy) map[zktest.Op]int {
	counts := make(map[zktest.Op]int)
	for _, op := range testkit.Ops(proxy) {
		counts[op]++
	}
	return counts
}

func TestFreeMultiLockTakesOneRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := rigOnLink(t)
		paths := []string{"/a", "/b", "/c", "/d", "/e"}
		for _, path := range paths {
			testkit.Create(t, rig.Direct, path)
		}
		start := time.Now()
		hold := acquire(t.Context(), t, lock.NewMulti(rig.Client, paths))
		assert.Equal(t, roundTrip, time.Since(start))
		require.NoError(t, hold.Release())
		assert.Equal(t, 2*roundTrip, time.Since(start))
	})
}

func TestFreshKeyTakesOneRoundTrip(t *testing.T) {
	t.Parallel()
	rig := leasedRig(t)
	defer rig.Proxy.Heal()
	want := map[zktest.Op]int{zktest.OpCreate: 1, zktest.OpChildren: 1}
	inOneFlight(t, rig, lock.NewKeyed(rig.Client, "/locks", "fresh"), want).Value(t)
}

func TestFreePermitTakesTwoRoundTrips(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := rigOnLink(t)
		testkit.Create(t, rig.Direct, gatePath)
		testkit.Create(t, rig.Direct, leasesPath)
		start := time.Now()
		hold := acquire(t.Context(), t, lock.NewSemaphore(rig.Client, poolPath, 4))
		assert.Equal(t, 2*roundTrip, time.Since(start))
		require.NoError(t, hold.Release())
	})
}

// A client cannot skip the listing on the strength of a watch, since an ACL can
// hide the event that says that the numbers have restarted.
func TestClientThatHadAPathToItselfIsNotFooledByNumbersThatRestart(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), leasedRig(t)
	for range 20 {
		require.NoError(t, acquire(ctx, t, lock.New(rig.Client, lockPath)).Release())
	}
	stat, err := rig.Direct.SetACL(ctx, lockPath, []client.ACL{client.WorldACL(client.PermAll &^ client.PermRead)}, client.AnyVersion)
	require.NoError(t, err)

	// The path comes back with as many tickets as it has had.
	ticket := client.CreateOp(lockPath+"/x-lock-", nil, client.WithMode(client.EphemeralSequential))
	ops := []client.Op{client.DeleteOp(lockPath, client.AnyVersion), client.CreateOp(lockPath, nil)}
	_, err = rig.Direct.Multi(ctx, append(ops, slices.Repeat([]client.Op{ticket}, int(stat.ChildVersion/2))...)...)
	require.NoError(t, err)
	_, err = lock.New(rig.Client, lockPath).TryAcquire(ctx)
	require.ErrorIs(t, err, lock.ErrHeld)
}
