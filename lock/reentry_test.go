package lock_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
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

func TestReentryNeedsNoServerAndEachReleaseCountsOnce(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	outer := acquire(ctx, t, lock.New(rig.Client, lockPath))

	rig.Proxy.BlackHole(zktest.Both)
	inner := acquire(outer.Context(), t, lock.New(rig.Client, lockPath))
	innermost, err := lock.New(rig.Client, lockPath).TryAcquire(inner.Context())
	require.NoError(t, err)
	assert.Equal(t, outer.Token(), innermost.Token())
	rig.Proxy.Heal()

	for _, hold := range []*lock.Hold{outer, outer, innermost, innermost} {
		require.NoError(t, hold.Release())
	}
	require.NoError(t, inner.Err())
	assert.Len(t, contenders(t, rig.Client), 1)
	require.NoError(t, inner.Release())
	assert.Empty(t, contenders(t, rig.Client))
}

func TestStrangersDoNotReenter(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	m := lock.New(rig.Client, lockPath)
	former := acquire(ctx, t, m)
	require.NoError(t, former.Release())
	hold := acquire(ctx, t, m)
	elsewhere := acquire(ctx, t, lock.New(rig.Client, "/other"))

	for _, stranger := range []context.Context{
		ctx, lock.WithoutHold(hold.Context()), elsewhere.Context(), context.WithoutCancel(former.Context()),
	} {
		assert.Nil(t, m.HoldFrom(stranger))
		_, err := m.TryAcquire(stranger)
		require.ErrorIs(t, err, lock.ErrHeld)
	}
	_, err := lock.New(rig.Direct, lockPath).TryAcquire(hold.Context())
	require.ErrorIs(t, err, lock.ErrHeld, "another client")
}

func TestLossReachesNestedHoldsAndBarsReentry(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	m := lock.New(rig.Client, lockPath)
	outer := acquire(ctx, t, m)
	other := acquire(outer.Context(), t, lock.New(rig.Direct, "/other"))
	inner := acquire(other.Context(), t, m)
	detached := acquire(lock.WithoutHold(outer.Context()), t, lock.New(rig.Direct, "/detached"))

	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	for _, hold := range []*lock.Hold{inner, other, outer} {
		testkit.Receive(t, hold.Context().Done())
		require.ErrorIs(t, hold.Err(), client.ErrSessionExpired)
		_, err := m.Acquire(context.WithoutCancel(hold.Context()))
		require.ErrorIs(t, err, lock.ErrLost)
		_, err = rig.Direct.Multi(ctx, other.Guard())
		require.ErrorIs(t, err, lock.ErrLost, "though its own node stands")
		require.ErrorIs(t, hold.Release(), lock.ErrLost)
	}
	require.NoError(t, detached.Err())
}

func TestHandOverHand(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	first := acquire(testkit.Context(t), t, lock.New(c, "/first"))
	second := acquire(first.Context(), t, lock.New(c, "/second"))
	require.NoError(t, first.Release())
	require.NoError(t, second.Err())
}

func TestSiblingsUnderOneHoldTakeTurns(t *testing.T) {
	t.Parallel()
	m := lock.New(zktest.Connect(t, zktest.Chroot(t)), lockPath)
	var inside, ran atomic.Int64
	helper := func(ctx context.Context) error {
		assert.EqualValues(t, 1, inside.Add(1))
		defer inside.Add(-1)
		time.Sleep(time.Millisecond)
		return m.Do(ctx, func(context.Context) error { ran.Add(1); return nil })
	}
	require.NoError(t, m.Do(testkit.Context(t), func(ctx context.Context) error {
		cousin := acquire(ctx, t, m)
		defer cousin.Release()
		var siblings sync.WaitGroup
		for range 10 {
			siblings.Go(func() { assert.NoError(t, m.Do(ctx, helper)) })
			siblings.Go(func() { assert.NoError(t, m.Do(cousin.Context(), helper)) })
		}
		siblings.Wait()
		return nil
	}))
	assert.EqualValues(t, 20, ran.Load())
}

func TestDoKeepsTheNodeUntilTheFunctionReturns(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	m := lock.New(c, lockPath)
	ctx, cancel := context.WithCancel(t.Context())
	err := m.Do(ctx, func(ctx context.Context) error {
		cancel()
		assert.Len(t, contenders(t, c), 1)
		assert.NoError(t, m.HoldFrom(ctx).Err())
		return ctx.Err()
	})
	assert.Equal(t, context.Canceled, err)
	assert.Empty(t, contenders(t, c))

	assert.PanicsWithValue(t, "boom", func() { _ = m.Do(t.Context(), func(context.Context) error { panic("boom") }) })
	assert.Empty(t, contenders(t, c))
}

func TestDoReportsALossWithTheResult(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	m := lock.New(rig.Client, lockPath)
	result := errors.New("half done")
	err := m.Do(ctx, func(ctx context.Context) error {
		require.NoError(t, rig.Proxy.ExpireSessions(t.Context()))
		testkit.Receive(t, ctx.Done())
		require.ErrorIs(t, context.Cause(ctx), lock.ErrLost)
		return result
	})
	require.ErrorIs(t, err, lock.ErrLost)
	require.ErrorIs(t, err, result)
	require.ErrorContains(t, err, "the function ran")
}

// Release waits only a moment for the answer that shows this loss, so the test needs virtual time.
func TestDoReportsALossThatShowsOnlyAtTheRelease(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		rig := testkit.NewMemoryRig(t)
		err := lock.New(rig.Client, lockPath).Do(t.Context(), func(ctx context.Context) error { return rig.Direct.DeleteTree(ctx, lockPath) })
		var lost *lock.LostError
		require.ErrorAs(t, err, &lost)
		require.NoError(t, lost.Result)
	})
}

func TestMaxWaitBoundsTheWaitAlone(t *testing.T) {
	t.Parallel()
	m := lock.New(zktest.Connect(t, zktest.Chroot(t)), lockPath, lock.WithMaxWait(10*time.Millisecond))
	never := func(context.Context) error { return errors.New("ran") }
	require.NoError(t, m.Do(t.Context(), func(outer context.Context) error {
		_, hasDeadline := outer.Deadline()
		assert.False(t, hasDeadline)
		_, err := m.Acquire(t.Context())
		require.ErrorIs(t, err, context.DeadlineExceeded)
		return m.Do(outer, func(context.Context) error {
			require.ErrorIs(t, m.Do(outer, never), context.DeadlineExceeded, "a sibling's turn")
			return nil
		})
	}, lock.WithMaxWait(time.Minute)))
}

func TestZeroMaxWaitWaitsForNoOne(t *testing.T) {
	t.Parallel()
	m := lock.New(zktest.Connect(t, zktest.Chroot(t)), lockPath, lock.WithMaxWait(0))
	never := func(context.Context) error { return errors.New("ran") }
	require.NoError(t, m.Do(t.Context(), func(outer context.Context) error {
		require.ErrorIs(t, m.Do(t.Context(), never), lock.ErrHeld)
		return m.Do(outer, func(context.Context) error {
			require.ErrorIs(t, m.Do(outer, never), lock.ErrHeld, "a sibling's turn")
			return nil
		})
	}))
}

func TestReentryNeverRunsOutOfTime(t *testing.T) {
	t.Parallel()
	c, instant := zktest.Connect(t, zktest.Chroot(t)), lock.WithMaxWait(time.Nanosecond)
	owner := acquire(testkit.Context(t), t, lock.NewMulti(c, bothPaths)).Context()
	nothing := func(context.Context) error { return nil }
	mutex, multi := lock.New(c, "/a", instant), lock.NewMulti(c, bothPaths, instant)
	require.NoError(t, mutex.Do(owner, nothing))
	require.NoError(t, multi.Do(owner, nothing))
	require.NoError(t, acquire(owner, t, mutex).Release())
	require.NoError(t, acquire(owner, t, multi).Release())
}

func TestThePatientViewIsTheSameOwner(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	outer := acquire(ctx, t, lock.New(c, lockPath))
	inner, err := lock.New(c.Patient(), lockPath).TryAcquire(outer.Context())
	require.NoError(t, err)
	assert.Equal(t, outer.Token(), inner.Token())
	_, err = c.Patient().Multi(ctx, outer.Guard())
	require.NoError(t, err)
}
