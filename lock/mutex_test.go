package lock_test

import (
	"context"
	"fmt"
	"os"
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

const lockPath = "/locks/well"

type locker interface {
	Acquire(context.Context) (*lock.Hold, error)
}

func acquire(ctx context.Context, t *testing.T, m locker) *lock.Hold {
	t.Helper()
	hold, err := m.Acquire(ctx)
	require.NoError(t, err)
	return hold
}

// enqueue starts an Acquire, and returns when it is the nth in line.
func enqueue(ctx context.Context, t *testing.T, c *client.Client, nth int) *testkit.Future[*lock.Hold] {
	t.Helper()
	waiter := testkit.Go(func() (*lock.Hold, error) { return lock.New(c, lockPath).Acquire(ctx) })
	testkit.AwaitChildren(t, c, lockPath, nth)
	return waiter
}

func contenders(t *testing.T, c *client.Client) []lock.Contender {
	t.Helper()
	all, err := lock.New(c, lockPath).Contenders(t.Context())
	require.NoError(t, err)
	return all
}

func awaitWatches(t *testing.T, proxy *zktest.Proxy, n int) {
	t.Helper()
	testkit.Eventually(t, func(collect *assert.CollectT) {
		assert.GreaterOrEqual(collect, testkit.Count(proxy, func(r zktest.Request) bool { return r.Watch }), n)
	})
}

func TestClientsAndGoroutinesTakeTurns(t *testing.T) {
	t.Parallel()
	ctx, connect := testkit.Context(t), zktest.Chroot(t)
	var inside, lastToken atomic.Int64
	var workers sync.WaitGroup
	for range 10 {
		m := lock.New(zktest.Connect(t, connect), lockPath)
		for range 2 {
			workers.Go(func() {
				for range 10 {
					assert.NoError(t, m.Do(ctx, func(ctx context.Context) error {
						assert.EqualValues(t, 1, inside.Add(1))
						defer inside.Add(-1)
						token := m.HoldFrom(ctx).Token()
						assert.Greater(t, token, lastToken.Swap(token))
						time.Sleep(time.Millisecond)
						return nil
					}))
				}
			})
		}
	}
	workers.Wait()
}

func TestGrantsFollowTicketOrderAndWakeNoHerd(t *testing.T) {
	t.Parallel()
	const waiters = 12
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	hold := acquire(ctx, t, lock.New(rig.Direct, lockPath))
	var line []*testkit.Future[*lock.Hold]
	for i := range waiters {
		line = append(line, enqueue(ctx, t, zktest.Connect(t, rig.Proxy.ConnectString()), i+2))
	}
	for i, waiter := range line {
		for _, behind := range line[i:] {
			require.False(t, behind.Returned())
		}
		require.NoError(t, hold.Release())
		hold = waiter.Value(t)
	}
	assert.LessOrEqual(t, rig.Proxy.Notifications(), 3*waiters, "the holder and two waiters for each release")
}

func TestTokensRiseAfterTheParentIsReaped(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t)+"/app")
	var last int64
	for range 2 {
		hold := acquire(ctx, t, lock.New(c, lockPath))
		assert.Regexp(t, `^/locks/well/_c_[0-9a-f-]{36}-lock-0000000000$`, contenders(t, c)[0].Path)
		assert.Greater(t, hold.Token(), last)
		last = hold.Token()
		require.NoError(t, hold.Release())
		testkit.AwaitChildren(t, c, "/", 0)
		require.NoError(t, c.DeleteTree(ctx, "/"))
	}
}

func TestTryAcquire(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	hold, err := lock.New(rig.Direct, lockPath).TryAcquire(ctx)
	require.NoError(t, err)
	m := lock.New(rig.Client, lockPath)
	_, err = m.TryAcquire(ctx)
	require.ErrorIs(t, err, lock.ErrHeld)
	assert.Zero(t, testkit.Count(rig.Proxy, func(r zktest.Request) bool { return r.Watch }))
	require.NoError(t, hold.Release())
	_, err = m.TryAcquire(ctx)
	require.NoError(t, err)
}

func TestHoldOutlivesTheContextThatAcquiredIt(t *testing.T) {
	t.Parallel()
	type key struct{}
	ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), key{}, "v"), time.Minute)
	hold := acquire(ctx, t, lock.New(zktest.Connect(t, zktest.Chroot(t)), lockPath))
	cancel()
	require.NoError(t, hold.Err())
	assert.Equal(t, "v", hold.Context().Value(key{}))
	_, hasDeadline := hold.Context().Deadline()
	assert.False(t, hasDeadline)

	require.NoError(t, hold.Release())
	require.ErrorIs(t, hold.Err(), lock.ErrReleased)
	require.ErrorIs(t, context.Cause(hold.Context()), lock.ErrReleased)
}

func TestContendersSayWhoHoldsAndWhoWaits(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	assert.Empty(t, contenders(t, c))
	hold := acquire(ctx, t, lock.New(c, lockPath, lock.WithLabel(`nightly "report"`)))
	enqueue(ctx, t, c, 2)

	all := contenders(t, c)
	require.Len(t, all, 2)
	host, err := os.Hostname()
	require.NoError(t, err)
	assert.Equal(t, []any{true, host, os.Getpid(), `nightly "report"`, hold.Token()},
		[]any{all[0].Holds, all[0].Host, all[0].PID, all[0].Label, all[0].Token})
	assert.Positive(t, all[0].Age)
	assert.False(t, all[1].Holds)
	assert.Greater(t, all[1].Token, all[0].Token)
}

func TestGuardedWriteCommitsOnlyUnderTheHold(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*testing.T, *testkit.Rig, *lock.Hold){
		"released": func(t *testing.T, _ *testkit.Rig, hold *lock.Hold) { require.NoError(t, hold.Release()) },
		"expired": func(t *testing.T, rig *testkit.Rig, _ *lock.Hold) {
			require.NoError(t, rig.Proxy.ExpireSessions(t.Context()))
		},
		"deleted": func(t *testing.T, rig *testkit.Rig, _ *lock.Hold) {
			require.NoError(t, rig.Direct.DeleteTree(t.Context(), lockPath))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			hold := acquire(ctx, t, lock.New(rig.Client, lockPath))
			results, err := rig.Client.Multi(ctx, hold.Guard(), client.CreateOp("/in-time", nil))
			require.NoError(t, err)
			assert.Equal(t, "/in-time", results[1].Path)
			_, err = rig.Direct.Multi(ctx, hold.Guard(), client.CreateOp("/late", nil))
			require.ErrorContains(t, err, "another client")

			end(t, rig, hold)
			_, err = rig.Client.Multi(ctx, hold.Guard(), client.CreateOp("/late", nil))
			require.Error(t, err)
			testkit.Receive(t, hold.Context().Done())
			_, err = rig.Client.Multi(ctx, hold.Guard(), client.CreateOp("/late", nil))
			require.ErrorIs(t, err, lock.ErrLost)
			_, _, err = rig.Client.Get(ctx, "/late")
			require.ErrorIs(t, err, client.ErrNoNode)
		})
	}
}

func TestGuardIsCheckedByTheServer(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	hold := acquire(ctx, t, lock.New(rig.Client, lockPath))
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpMulti))
	write := testkit.Go(func() (any, error) { return rig.Client.Multi(ctx, hold.Guard(), client.CreateOp("/late", nil)) })
	testkit.Receive(t, stalled)
	require.NoError(t, rig.Direct.DeleteTree(ctx, lockPath))
	resume()
	require.ErrorIs(t, write.Err(t), lock.ErrLost)
	require.ErrorIs(t, hold.Err(), client.ErrNodeDeleted)
}

func TestForeignChildren(t *testing.T) {
	t.Parallel()
	for child, want := range map[string]error{
		"0": nil, "zzz": nil, "lock-7": nil, "leases": nil,
		"0a-lock-0000000000":         lock.ErrHeld, // zk.Lock
		"0a__lock__0000000000":       lock.ErrHeld, // kazoo
		"x-lock--2147483648":         lock.ErrHeld,
		"0a-latch-0000000000":        lock.ErrIncompatible,
		"0a-__READ__0000000000":      lock.ErrIncompatible,
		"0a-__WRIT__0000000009":      lock.ErrIncompatible,
		"leases/0a-lease-0000000000": lock.ErrIncompatible,
	} {
		t.Run(child, func(t *testing.T) {
			t.Parallel()
			ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
			_, err := c.Create(ctx, lockPath+"/"+child, nil, client.WithParents())
			require.NoError(t, err)
			hold, err := lock.New(c, lockPath).TryAcquire(ctx)
			require.ErrorIs(t, err, want)
			if want == nil {
				require.NoError(t, hold.Release())
			}
			testkit.AwaitChildren(t, c, lockPath, 1)
		})
	}
}

func TestBadInputHarmsNoOtherHold(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	hold := acquire(ctx, t, lock.New(rig.Client, lockPath))
	_, err := rig.Direct.Create(ctx, "/private", nil, client.WithNodeACL(client.WorldACL(client.PermRead)))
	require.NoError(t, err)

	for m, want := range map[*lock.Mutex]error{
		lock.New(rig.Client, "relative"):                                       client.ErrInvalidPath,
		lock.New(rig.Client, "/a/"):                                            client.ErrInvalidPath,
		lock.NewKeyed(rig.Client, "", "/a"):                                    client.ErrInvalidPath,
		lock.New(rig.Client, "/private"):                                       client.ErrNoAuth,
		lock.New(rig.Client, "/private/a/b"):                                   client.ErrNoAuth,
		lock.New(rig.Client, "/a", lock.WithLabel(strings.Repeat("x", 1<<20))): client.ErrTooLarge,
	} {
		_, err := m.Acquire(ctx)
		require.ErrorIs(t, err, want)
		require.ErrorContains(t, err, fmt.Sprintf("acquire %q", m.Path()))
	}
	require.NoError(t, hold.Release())
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.Is(zktest.OpSync)), "no reconnect")
}

func TestReleaseWithoutPermissionSaysSoAndKeepsTrying(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	_, err := c.Create(ctx, "/a", nil, client.WithNodeACL(client.WorldACL(client.PermAll&^client.PermDelete)))
	require.NoError(t, err)
	require.ErrorIs(t, acquire(ctx, t, lock.New(c, "/a")).Release(), client.ErrNoAuth)
	_, err = c.SetACL(ctx, "/a", []client.ACL{client.WorldACL(client.PermAll)}, client.AnyVersion)
	require.NoError(t, err)
	testkit.AwaitChildren(t, c, "/a", 0)
}

func TestWithoutContainers(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t, client.WithoutContainers())
	acquire(testkit.Context(t), t, lock.New(rig.Client, lockPath))
	assert.NotContains(t, testkit.Ops(rig.Proxy), zktest.OpCreateContainer)
}

func TestSharedTicketsOfTheCommandLineHoldTogether(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	for range 2 {
		_, err := c.Create(ctx, lockPath+"/x-shared-lock-", nil, client.WithMode(client.EphemeralSequential), client.WithParents())
		require.NoError(t, err)
	}
	enqueue(ctx, t, c, 3)
	all := contenders(t, c)
	assert.Equal(t, []bool{true, true, false}, []bool{all[0].Holds, all[1].Holds, all[2].Holds})
	asked, err := lock.Revoke(ctx, c, lockPath)
	require.NoError(t, err)
	assert.Len(t, asked, 2)
}
