package lock_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/testkit"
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
	ctx, rig := testkit.Context(t), leasedRig(t)

	// Both requests go out before any reply has come, and nothing after.
	rig.Proxy.BlackHole(zktest.Outbound)
	acquiring := testkit.Go(func() (*lock.Hold, error) { return lock.New(rig.Client, lockPath).Acquire(ctx) })
	testkit.Eventually(t, func(collect *assert.CollectT) {
		assert.Equal(collect, []zktest.Op{zktest.OpCreate, zktest.OpChildren}, testkit.Ops(rig.Proxy))
	})
	rig.Proxy.BlackHole(zktest.Inbound)
	hold := acquiring.Value(t)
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

func TestHandOffCostsTheSameInAnyLine(t *testing.T) { // alone, as it would starve the tests of leases
	for _, waiters := range []int{10, 1000} {
		t.Run(fmt.Sprint(waiters), func(t *testing.T) {
			t.Parallel()
			rig := leasedRig(t)
			ctx, cancel := context.WithCancel(testkit.Context(t))
			m := lock.New(rig.Client, lockPath)
			hold, granted := acquire(ctx, t, m), make(chan *lock.Hold, waiters)
			var line sync.WaitGroup
			defer line.Wait()
			defer rig.Client.Close() // spares the server a thousand withdrawals
			defer cancel()
			for range waiters {
				line.Go(func() {
					if hold, err := m.Acquire(ctx); err == nil {
						granted <- hold
					}
				})
			}
			awaitWatches(t, rig.Proxy, 3*waiters) // the first has one less, and the holder has one

			const handOffs = 5
			rig.Proxy.Reset()
			for range handOffs {
				require.NoError(t, hold.Release())
				hold = testkit.Receive(t, granted)
			}
			// A delete, a listing ahead, and the watch of a holder that is slow.
			assert.LessOrEqual(t, len(rig.Proxy.Requests()), 3*handOffs+1)
			assert.Equal(t, handOffs, rig.Proxy.Notifications(), "waiters of one client share a watch")
		})
	}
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
