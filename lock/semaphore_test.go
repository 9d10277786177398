package lock_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

const (
	poolPath   = "/pool"
	gatePath   = poolPath + "/locks"
	leasesPath = poolPath + "/leases"
)

// enqueueAtPool starts an Acquire on a full semaphore, and returns when it is the nth waiter.
func enqueueAtPool(ctx context.Context, t *testing.T, c *client.Client, limit, nth int) *testkit.Future[*lock.Hold] {
	t.Helper()
	waiter := testkit.Go(func() (*lock.Hold, error) { return lock.NewSemaphore(c, poolPath, limit).Acquire(ctx) })
	testkit.AwaitChildren(t, c, gatePath, nth)
	testkit.AwaitChildren(t, c, leasesPath, limit+1)
	return waiter
}

func awaitEmptyPool(t *testing.T, c *client.Client) {
	t.Helper()
	testkit.AwaitChildren(t, c, gatePath, 0)
	testkit.AwaitChildren(t, c, leasesPath, 0)
}

func TestSemaphoreAdmitsAtMostN(t *testing.T) {
	t.Parallel()
	const limit = 3
	ctx, connect := testkit.Context(t), zktest.Chroot(t)
	var inside atomic.Int64
	var workers sync.WaitGroup
	for range 8 {
		s := lock.NewSemaphore(zktest.Connect(t, connect), poolPath, limit)
		workers.Go(func() {
			for range 6 {
				assert.NoError(t, s.Do(ctx, func(ctx context.Context) error {
					assert.LessOrEqual(t, inside.Add(1), int64(limit))
					defer inside.Add(-1)
					time.Sleep(20 * time.Millisecond)
					return s.HoldFrom(ctx).Err()
				}))
			}
		})
	}
	workers.Wait()
	testkit.AwaitChildren(t, zktest.Connect(t, connect), "/", 0) // the containers are reaped
}

func TestSemaphoreNeverReenters(t *testing.T) {
	t.Parallel()
	s := lock.NewSemaphore(zktest.Connect(t, zktest.Chroot(t)), poolPath, 2)
	first := acquire(testkit.Context(t), t, s)
	second := acquire(first.Context(), t, s)
	assert.Greater(t, second.Token(), first.Token())
	assert.Equal(t, map[string]int64{poolPath: second.Token()}, s.HoldFrom(second.Context()).Tokens())
	_, err := s.TryAcquire(second.Context())
	require.ErrorIs(t, err, lock.ErrHeld)
	require.ErrorIs(t, s.Do(second.Context(), nil, lock.WithMaxWait(0)), lock.ErrHeld)
}

func TestSemaphoreIsFairAndWakesNoHerd(t *testing.T) {
	t.Parallel()
	const waiters = 10
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	s := lock.NewSemaphore(rig.Direct, poolPath, 2, lock.WithLabel("first"))
	acquire(ctx, t, s)
	hold := acquire(ctx, t, s)
	var line []*testkit.Future[*lock.Hold]
	for i := range waiters {
		line = append(line, enqueueAtPool(ctx, t, zktest.Connect(t, rig.Proxy.ConnectString()), 2, i+1))
	}
	all, err := s.Contenders(ctx)
	require.NoError(t, err)
	require.Len(t, all, 2+waiters)
	for i, c := range all {
		assert.Equal(t, []bool{i < 2, i < 2}, []bool{c.Holds, c.Label == "first"})
	}

	for i, waiter := range line {
		for _, behind := range line[i:] {
			require.False(t, behind.Returned())
		}
		require.NoError(t, hold.Release())
		hold = waiter.Value(t)
	}
	assert.LessOrEqual(t, rig.Proxy.Notifications(), 5*waiters, "the owners of two nodes, and three waiters")
}

func TestSemaphoreTryAcquire(t *testing.T) {
	t.Parallel()
	// behindBusyGate starts an attempt while someone else is inside the gate.
	behindBusyGate := func(t *testing.T) (*client.Client, *lock.Hold, *testkit.Future[*lock.Hold]) {
		t.Parallel()
		ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
		gate := acquire(ctx, t, lock.New(c, gatePath))
		attempt := testkit.Go(func() (*lock.Hold, error) { return lock.NewSemaphore(c, poolPath, 1).TryAcquire(ctx) })
		testkit.AwaitChildren(t, c, gatePath, 2)
		return c, gate, attempt
	}
	t.Run("waits for a busy gate", func(t *testing.T) {
		_, gate, attempt := behindBusyGate(t)
		require.NoError(t, gate.Release())
		attempt.Value(t)
	})
	t.Run("leaves when the last lease goes to the one ahead", func(t *testing.T) {
		c, _, attempt := behindBusyGate(t)
		_, err := c.Create(t.Context(), leasesPath+"/a-lease-0000000000", nil, client.WithParents())
		require.NoError(t, err)
		require.EqualError(t, attempt.Err(t), `acquire "/pool": held by another`)
		testkit.AwaitChildren(t, c, gatePath, 1)
	})
	t.Run("leaves a gate that is stuck", func(t *testing.T) {
		_, _, attempt := behindBusyGate(t)
		require.ErrorIs(t, attempt.Err(t), lock.ErrHeld)
		require.ErrorContains(t, attempt.Err(t), "has not moved")
	})
	t.Run("does not wait behind a waiter", func(t *testing.T) {
		t.Parallel()
		ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
		acquire(ctx, t, lock.NewSemaphore(c, poolPath, 1))
		enqueueAtPool(ctx, t, c, 1, 1)
		_, err := lock.NewSemaphore(c, poolPath, 1).TryAcquire(ctx)
		require.EqualError(t, err, `acquire "/pool": held by another`)
	})
	t.Run("exactly n of many succeed", func(t *testing.T) {
		t.Parallel()
		ctx, s := testkit.Context(t), lock.NewSemaphore(zktest.Connect(t, zktest.Chroot(t)), poolPath, 8)
		var won atomic.Int64
		var attempts sync.WaitGroup
		for range 12 {
			attempts.Go(func() {
				if _, err := s.TryAcquire(ctx); err == nil {
					won.Add(1)
				} else {
					assert.ErrorIs(t, err, lock.ErrHeld)
				}
			})
		}
		attempts.Wait()
		assert.EqualValues(t, 8, won.Load())
	})
}

func TestSemaphoresThatDisagreeOnTheLimit(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	refused := func() {
		t.Helper()
		for _, limit := range []int{1, 5} {
			s := lock.NewSemaphore(c, poolPath, limit)
			_, err := s.Acquire(ctx)
			require.ErrorIs(t, err, lock.ErrLimitMismatch)
			_, err = s.TryAcquire(ctx)
			require.ErrorIs(t, err, lock.ErrLimitMismatch)
			_, err = s.Contenders(ctx)
			require.ErrorIs(t, err, lock.ErrLimitMismatch)
		}
	}
	s := lock.NewSemaphore(c, poolPath, 2)
	first := acquire(ctx, t, s)
	_, err := lock.Revoke(ctx, c, poolPath)
	require.NoError(t, err)
	refused()
	second := acquire(ctx, t, s)
	testkit.AwaitChildren(t, c, gatePath, 0)
	waiter := enqueueAtPool(ctx, t, c, 2, 1)
	refused()

	require.NoError(t, first.Release())
	require.NoError(t, second.Release())
	require.NoError(t, waiter.Value(t).Release())
	acquire(ctx, t, lock.NewSemaphore(c, poolPath, 5))
}

func TestSemaphoreBadInput(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	for s, want := range map[*lock.Semaphore]error{
		lock.NewSemaphore(rig.Client, poolPath, 0):  client.ErrBadArguments,
		lock.NewSemaphore(rig.Client, poolPath, -1): client.ErrBadArguments,
		lock.NewSemaphore(rig.Client, "/pool/", 1):  client.ErrInvalidPath,
		lock.NewSemaphore(rig.Client, "", 1):        client.ErrInvalidPath,
	} {
		_, err := s.Acquire(ctx)
		require.ErrorIs(t, err, want)
		_, err = s.Contenders(ctx)
		require.ErrorIs(t, err, want)
	}
	_, err := lock.NewSemaphore(rig.Client, poolPath, 1).Acquire(testkit.Timeout(t, 0))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Empty(t, rig.Proxy.Requests())
}

func TestSemaphoreBesideForeignChildren(t *testing.T) {
	t.Parallel()
	for child, want := range map[string]error{
		"config": nil, "leases/0": nil, "locks/0": nil,
		"a-lock-0000000000":        lock.ErrIncompatible,
		"a-__READ__0000000000":     lock.ErrIncompatible,
		"a-latch-0000000000":       lock.ErrIncompatible,
		"leases/a-lock-0000000000": lock.ErrIncompatible,
	} {
		t.Run(child, func(t *testing.T) {
			t.Parallel()
			ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
			_, err := c.Create(ctx, poolPath+"/"+child, nil, client.WithParents())
			require.NoError(t, err)
			require.ErrorIs(t, lock.NewSemaphore(c, poolPath, 1).Do(ctx, func(context.Context) error { return nil }), want)
			require.NoError(t, c.Delete(ctx, poolPath+"/"+child, client.AnyVersion))
			awaitEmptyPool(t, c)
		})
	}
}

func TestMutexOnASemaphoresPathIsRefused(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	hold := acquire(ctx, t, lock.NewSemaphore(c, poolPath, 1))
	_, err := lock.New(c, poolPath).Acquire(hold.Context())
	require.ErrorIs(t, err, lock.ErrIncompatible)
}

func TestSemaphoreCopesWithEachLostReply(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{gatePath, leasesPath} {
		for _, op := range []zktest.Op{zktest.OpCreate, zktest.OpChildren, zktest.OpDelete} {
			t.Run(op.String()+dir, func(t *testing.T) {
				t.Parallel()
				ctx, rig := testkit.Context(t), testkit.NewRig(t)
				first := acquire(ctx, t, lock.NewSemaphore(rig.Direct, poolPath, 1))
				dropped := rig.Proxy.DropReply(func(r zktest.Request) bool {
					return r.Op == op && strings.Contains(r.Path, dir) || op == zktest.OpChildren && r.Op == zktest.OpMultiRead
				})
				waiter := enqueueAtPool(ctx, t, rig.Client, 1, 1)
				assert.False(t, waiter.Returned())
				require.NoError(t, first.Release())
				permit := waiter.Value(t)
				testkit.AwaitChildren(t, rig.Direct, gatePath, 0) // Otherwise the two deletes could share a request.
				require.NoError(t, permit.Release())
				testkit.Receive(t, dropped)
				awaitEmptyPool(t, rig.Direct)
			})
		}
	}
}

func TestSemaphoreWaiterThatGivesUpLeaksNoLease(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	stalled, resume := rig.Proxy.Stall(func(r zktest.Request) bool {
		return r.Op == zktest.OpCreate && strings.Contains(r.Path, leasesPath)
	})
	hold := acquire(ctx, t, lock.NewSemaphore(rig.Direct, poolPath, 1))
	impatient, cancel := context.WithCancel(ctx)
	waiter := testkit.Go(func() (*lock.Hold, error) { return lock.NewSemaphore(rig.Client, poolPath, 1).Acquire(impatient) })
	testkit.Receive(t, stalled)
	cancel()
	require.ErrorIs(t, waiter.Err(t), context.Canceled)
	resume()
	testkit.AwaitChildren(t, rig.Direct, gatePath, 0)

	_, err := lock.NewSemaphore(rig.Client, poolPath, 1, lock.WithMaxWait(100*time.Millisecond)).Acquire(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, hold.Release())
	awaitEmptyPool(t, rig.Direct)
}

func TestSemaphoreWaitersCarryOnThroughNewSessions(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
	first := acquire(ctx, t, lock.NewSemaphore(rig.Direct, poolPath, 1))
	granted := make(chan *lock.Hold, 2)
	for range 2 {
		go func() {
			hold, err := lock.NewSemaphore(rig.Client, poolPath, 1).Acquire(ctx)
			assert.NoError(t, err)
			granted <- hold
		}()
	}
	for _, ticket := range testkit.AwaitChildren(t, rig.Direct, gatePath, 2) { // both know that they are in line
		watched := func(r zktest.Request) bool { return r.Watch && strings.HasSuffix(r.Path, ticket) }
		testkit.Eventually(t, func(collect *assert.CollectT) { assert.Positive(collect, testkit.Count(rig.Proxy, watched)) })
	}
	for range 2 {
		rig.Proxy.Refuse()
		require.NoError(t, rig.Proxy.ExpireSessions(ctx))
		rig.Proxy.Heal()
		testkit.AwaitChildren(t, rig.Direct, gatePath, 2)
		testkit.AwaitChildren(t, rig.Direct, leasesPath, 2)
	}
	assert.Empty(t, granted)
	require.NoError(t, first.Release())
	require.NoError(t, testkit.Receive(t, granted).Release())
	require.NoError(t, testkit.Receive(t, granted).Release())
}

func TestSemaphoreNodesThatAnOperatorDeletes(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	s := lock.NewSemaphore(c, poolPath, 1)
	hold := acquire(ctx, t, s)
	waiter := enqueueAtPool(ctx, t, c, 1, 1)
	nth := func(i int) lock.Contender {
		testkit.AwaitChildren(t, c, leasesPath, 2)
		all, err := s.Contenders(ctx)
		require.NoError(t, err)
		return all[i]
	}

	// The waiter starts again, whichever of its nodes goes.
	stale := nth(1)
	require.NoError(t, c.Delete(ctx, stale.Path, client.AnyVersion))
	stale = nth(1)
	require.NoError(t, c.Delete(ctx, gatePath+"/"+testkit.AwaitChildren(t, c, gatePath, 1)[0], client.AnyVersion))
	testkit.AwaitChildren(t, c, gatePath, 1)
	assert.False(t, waiter.Returned())

	require.NoError(t, c.Delete(ctx, nth(0).Path, client.AnyVersion))
	assert.Greater(t, waiter.Value(t).Token(), stale.Token)
	testkit.Receive(t, hold.Context().Done())
	require.ErrorIs(t, hold.Err(), client.ErrNodeDeleted)
}

func TestLeaseThatIsCutOffIsToldFirst(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(3*time.Second))
	hold := acquire(ctx, t, lock.NewSemaphore(rig.Client, poolPath, 1))
	rig.Proxy.BlackHole(zktest.Both)
	acquire(ctx, t, lock.NewSemaphore(rig.Direct, poolPath, 1))
	require.ErrorIs(t, context.Cause(hold.Context()), lock.ErrLost)
}

func TestCloseWakesSemaphoreWaiters(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	acquire(ctx, t, lock.NewSemaphore(rig.Direct, poolPath, 1))
	inside, behind := enqueueAtPool(ctx, t, rig.Client, 1, 1), enqueueAtPool(ctx, t, rig.Client, 1, 2)
	require.NoError(t, rig.Client.Close())
	require.ErrorIs(t, inside.Err(t), client.ErrClosed)
	require.ErrorIs(t, behind.Err(t), client.ErrClosed)
}

func TestWaiterThatHasGivenUpHasTakenItsPermitAway(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	_, err := lock.NewSemaphore(rig.Direct, "/s", 1).Acquire(ctx)
	require.NoError(t, err)
	waiting, giveUp := context.WithCancel(ctx)
	waiter := testkit.Go(func() (*lock.Hold, error) { return lock.NewSemaphore(rig.Client, "/s", 1).Acquire(waiting) })
	testkit.Eventually(t, func(c *assert.CollectT) {
		assert.Positive(c, testkit.Count(rig.Proxy, func(r zktest.Request) bool { return r.Op == zktest.OpChildren && r.Watch }))
	})
	rig.Proxy.Delay(20 * time.Millisecond)
	giveUp()
	require.ErrorIs(t, waiter.Err(t), context.Canceled)
	permits, _, err := rig.Direct.Children(ctx, "/s/leases")
	require.NoError(t, err)
	assert.Len(t, permits, 1)
}
