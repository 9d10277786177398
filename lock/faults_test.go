package lock_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/zktest"
)

func TestHolderThatIsCutOffIsToldFirst(t *testing.T) {
	t.Parallel()
	for _, direction := range []zktest.Direction{zktest.Both, zktest.Inbound, zktest.Outbound} {
		t.Run(direction.String(), func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(4*time.Second))
			hold := acquire(ctx, t, lock.New(rig.Client, lockPath))
			told := testkit.Go(func() (bool, error) {
				_, err := lock.New(rig.Direct, lockPath).Acquire(ctx)
				return hold.Context().Err() != nil, err
			})
			rig.Proxy.BlackHole(direction)
			testkit.Receive(t, hold.Context().Done())
			if direction == zktest.Outbound { // the client's handshakes keep the session alive
				rig.Proxy.Heal()
			}
			assert.True(t, told.Value(t))
			require.ErrorIs(t, hold.Err(), client.ErrLeaseLapsed)
		})
	}
}

func TestHoldOutlivesShortOutages(t *testing.T) {
	t.Parallel()
	const timeout = 8 * time.Second
	for name, fault := range map[string]func(*zktest.Proxy){
		"refused": (*zktest.Proxy).Refuse,
		"silent":  func(p *zktest.Proxy) { p.BlackHole(zktest.Both) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			slow := client.WithRetry(retry.Constant(time.Hour, retry.WithMaxRetries(0)))
			ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(timeout), slow)
			hold := acquire(ctx, t, lock.New(rig.Client, lockPath))

			// The worst moment is when a renewal is due.
			stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpCheck))
			testkit.Receive(t, stalled)
			fault(rig.Proxy)
			resume()
			time.Sleep(timeout * 3 / 10)
			rig.Proxy.Heal()
			time.Sleep(timeout / 5)
			require.NoError(t, hold.Release())
		})
	}
}

func TestLapsedHoldNeverRevivesAndKeepsItsNodeForAWhile(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(4*time.Second))
	hold := acquire(ctx, t, lock.New(rig.Client, lockPath))
	session, err := rig.Client.Session(ctx)
	require.NoError(t, err)

	// Without renewals the lease lapses, while reconnects keep the session alive.
	for hold.Err() == nil {
		select {
		case <-rig.Proxy.DropRequest(func(r zktest.Request) bool { return r.Op == zktest.OpCheck && hold.Err() == nil }):
		case <-hold.Context().Done():
		}
	}
	acquire(ctx, t, lock.New(rig.Client, "/renews-the-lease"))
	require.ErrorIs(t, hold.Err(), client.ErrLeaseLapsed)
	assert.Len(t, contenders(t, rig.Direct), 1)

	acquire(ctx, t, lock.New(rig.Direct, lockPath))
	require.NoError(t, session.Err(), "the node went, and not with its session")
}

func TestAcquireCopesWithEachLostReply(t *testing.T) {
	t.Parallel()
	for _, op := range []zktest.Op{zktest.OpCreate, zktest.OpChildren, zktest.OpGet, zktest.OpCheck, zktest.OpDelete} {
		t.Run(op.String(), func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			first := acquire(ctx, t, lock.New(rig.Direct, lockPath))
			dropped := rig.Proxy.DropReply(zktest.Is(op))
			waiter := enqueue(ctx, t, rig.Client, 2)
			awaitWatches(t, rig.Proxy, 1)
			require.NoError(t, first.Release())
			hold := waiter.Value(t)
			assert.Len(t, contenders(t, rig.Direct), 1)
			require.NoError(t, hold.Release())
			testkit.Receive(t, dropped)
			testkit.AwaitChildren(t, rig.Direct, lockPath, 0)
		})
	}
}

func TestTicketOfAnAbandonedSessionIsNotAdopted(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(3*time.Second))
	first := acquire(ctx, t, lock.New(rig.Direct, lockPath))
	rig.Proxy.BlackHole(zktest.Outbound)
	waiter := testkit.Go(func() (*lock.Hold, error) { return lock.New(rig.Client, lockPath).Acquire(ctx) })
	testkit.AwaitChildren(t, rig.Direct, lockPath, 2)
	stale := contenders(t, rig.Direct)[1]
	require.NoError(t, first.Release())

	testkit.AwaitState(t, rig.Client, client.Expired)
	rig.Proxy.Heal()
	assert.Greater(t, waiter.Value(t).Token(), stale.Token)
	assert.Len(t, contenders(t, rig.Direct), 1)
}

func TestWaiterCarriesOnThroughNewSessions(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
	first := acquire(ctx, t, lock.New(rig.Direct, lockPath))
	waiter := enqueue(ctx, t, rig.Client, 2)
	awaitWatches(t, rig.Proxy, 2)
	for range 3 {
		rig.Proxy.Refuse()
		require.NoError(t, rig.Proxy.ExpireSessions(ctx))
		rig.Proxy.Heal()
		testkit.AwaitChildren(t, rig.Direct, lockPath, 2)
	}

	rig.Proxy.Refuse()
	require.NoError(t, first.Release())
	rig.Proxy.Heal()
	require.NoError(t, waiter.Value(t).Release())
}

func TestHolderNoticesItsNodeDeleted(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(10*time.Minute))
	hold := acquire(ctx, t, lock.New(rig.Client, lockPath))
	node := contenders(t, rig.Direct)[0].Path
	awaitWatches(t, rig.Proxy, 1)
	require.NoError(t, rig.Client.Sync(ctx, "/")) // the server has set the watch
	_, err := rig.Direct.Set(ctx, node, []byte("uses up the watch"), client.AnyVersion)
	require.NoError(t, err)
	awaitWatches(t, rig.Proxy, 2)
	rig.Proxy.Cut()
	awaitWatches(t, rig.Proxy, 3)
	require.NoError(t, hold.Err())

	require.NoError(t, rig.Direct.Delete(ctx, node, client.AnyVersion))
	testkit.Receive(t, hold.Context().Done())
	require.ErrorIs(t, hold.Err(), client.ErrNodeDeleted)
}

func TestDeletedWaiterNeverWinsWithThatTicket(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	hold := acquire(ctx, t, lock.New(rig.Direct, lockPath))
	victim := enqueue(ctx, t, rig.Client, 2)
	awaitWatches(t, rig.Proxy, 2)
	next := enqueue(ctx, t, rig.Direct, 3)

	// Both deletions reach the victim at once.
	rig.Proxy.BlackHole(zktest.Outbound)
	require.NoError(t, rig.Direct.Delete(ctx, contenders(t, rig.Direct)[1].Path, client.AnyVersion))
	require.NoError(t, hold.Release())
	hold = next.Value(t)
	rig.Proxy.Heal()

	testkit.AwaitChildren(t, rig.Direct, lockPath, 2)
	assert.False(t, victim.Returned())
	require.NoError(t, hold.Release())
	assert.Greater(t, victim.Value(t).Token(), hold.Token())
}

func TestWaiterThatGivesUpLetsNoOneJumpTheHolder(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	hold := acquire(ctx, t, lock.New(rig.Direct, lockPath))
	impatient, cancel := context.WithCancel(ctx)
	quitter := enqueue(impatient, t, rig.Direct, 2)
	last := enqueue(ctx, t, rig.Client, 3)
	awaitWatches(t, rig.Proxy, 3)

	rig.Proxy.Reset()
	cancel()
	require.ErrorIs(t, quitter.Err(t), context.Canceled)
	testkit.Eventually(t, func(collect *assert.CollectT) { assert.Contains(collect, testkit.Ops(rig.Proxy), zktest.OpChildren) })
	testkit.AwaitChildren(t, rig.Client, lockPath, 2)
	assert.False(t, last.Returned())
	require.NoError(t, hold.Release())
	last.Value(t)
}

func TestDeadContextCreatesNothing(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	_, err := lock.New(rig.Client, lockPath).Acquire(testkit.Timeout(t, 0))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, rig.Client.Sync(t.Context(), "/"))
	assert.Equal(t, []zktest.Op{zktest.OpSync}, testkit.Ops(rig.Proxy))
}

func TestCloseEndsHoldsBeforeTheSession(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	hold := acquire(ctx, t, lock.New(rig.Client, lockPath))
	waiter := enqueue(ctx, t, rig.Client, 2)
	told := make(chan error, 1)
	rig.Proxy.Stall(func(r zktest.Request) bool {
		if r.Op == zktest.OpClose {
			told <- context.Cause(hold.Context())
		}
		return false
	})
	require.NoError(t, rig.Client.Close())
	require.ErrorIs(t, testkit.Receive(t, told), lock.ErrLost)
	require.ErrorIs(t, waiter.Err(t), client.ErrClosed)
	require.ErrorIs(t, hold.Release(), client.ErrClosed)
	assert.Empty(t, contenders(t, rig.Direct))
	_, err := lock.New(rig.Client, lockPath).Acquire(ctx)
	require.ErrorIs(t, err, client.ErrClosed)
}

func TestRetryLimitAppliesUntilThereIsATicket(t *testing.T) {
	t.Parallel()
	limited := client.WithRetry(retry.Constant(100*time.Millisecond, retry.WithMaxRetries(20))) // outlasts the session
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(time.Second), limited)
	stalled, resume := rig.Proxy.Stall(zktest.AnyWrite)
	defer resume()
	acquired := testkit.Go(func() (*lock.Hold, error) { return lock.New(rig.Client, lockPath).Acquire(ctx) })
	testkit.Receive(t, stalled)
	rig.Proxy.Refuse()
	require.ErrorIs(t, acquired.Err(t), client.ErrConnectionLost)
}
