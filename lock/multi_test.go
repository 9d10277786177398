package lock_test

import (
	"context"
	"math/rand/v2"
	"slices"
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

var bothPaths = []string{"/b", "/a"}

func TestMultisInAnyOrderExcludeAndDoNotDeadlock(t *testing.T) {
	t.Parallel()
	ctx, connect := testkit.Context(t), zktest.Chroot(t)
	type resource struct{ inside, lastToken atomic.Int64 }
	resources := map[string]*resource{"/a": {}, "/b": {}, "/c": {}, "/a-b": {}}
	var workers sync.WaitGroup
	for seed := range uint64(5) {
		c, random, paths := zktest.Connect(t, connect), rand.New(rand.NewPCG(seed, 2)), []string{"/a", "/b", "/c", "/a-b"}
		workers.Go(func() {
			for range 10 {
				random.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
				chosen := paths[:1+random.IntN(3)]
				m := lock.NewMulti(c, chosen)
				assert.NoError(t, m.Do(ctx, func(ctx context.Context) error {
					for _, path := range chosen {
						r, token := resources[path], m.HoldFrom(ctx).Tokens()[path]
						assert.EqualValues(t, 1, r.inside.Add(1))
						defer r.inside.Add(-1)
						assert.Greater(t, token, r.lastToken.Swap(token))
						assert.Equal(t, token, lock.New(c, path).HoldFrom(ctx).Token())
					}
					time.Sleep(time.Millisecond)
					return nil
				}))
			}
		})
	}
	workers.Wait()
}

func TestMultiTakesAllOrNone(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	m := lock.NewMulti(c, bothPaths)
	b := acquire(ctx, t, lock.New(c, "/b"))
	_, err := m.TryAcquire(ctx)
	require.ErrorIs(t, err, lock.ErrHeld)
	require.ErrorIs(t, m.Do(ctx, nil, lock.WithMaxWait(50*time.Millisecond)), context.DeadlineExceeded)
	testkit.AwaitChildren(t, c, "/a", 0)
	testkit.AwaitChildren(t, c, "/b", 1)

	require.NoError(t, b.Release())
	hold := acquire(ctx, t, m)
	all, err := m.Contenders(ctx)
	require.NoError(t, err)
	require.Len(t, all, 2)
	assert.Equal(t, map[string]int64{"/a": all[0].Token, "/b": all[1].Token}, hold.Tokens())
	assert.Equal(t, []string{"/b", "/a"}, bothPaths, "the caller's list is left alone")
}

func TestMultiThatWaitsHasNoTicketOnALaterPath(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	b := acquire(ctx, t, lock.New(rig.Direct, "/b"))
	waiter := testkit.Go(func() (*lock.Hold, error) { return lock.NewMulti(rig.Client, []string{"/a", "/b", "/c"}).Acquire(ctx) })
	awaitWatches(t, rig.Proxy, 2)

	require.NoError(t, acquire(b.Context(), t, lock.New(rig.Direct, "/c")).Release())
	testkit.AwaitChildren(t, rig.Direct, "/a", 1)
	require.NoError(t, b.Release())
	assert.Len(t, waiter.Value(t).Tokens(), 3)
}

func TestMultiThatIsRefusedOnePathLeavesNoTicket(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	testkit.Create(t, c, "/b", client.WithNodeACL(client.WorldACL(client.PermRead)))
	_, err := lock.NewMulti(c, []string{"/a", "/b", "/c"}).Acquire(ctx)
	require.ErrorIs(t, err, client.ErrNoAuth)
	testkit.AwaitChildren(t, c, "/a", 0)
	testkit.AwaitChildren(t, c, "/c", 0)
}

func TestMultiBadInput(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	for want, paths := range map[string][]string{
		"is empty":               nil,
		`"/a" is listed twice`:   {"/a", "/b", "/a"},
		`"/a/b/c" is under "/a"`: {"/a/b/c", "/a-b", "/a"},
		`"/a" is under "/"`:      {"/a", "/"},
		"invalid":                {"/a", "b"},
	} {
		m := lock.NewMulti(rig.Client, paths)
		_, err := m.Acquire(ctx)
		require.ErrorContains(t, err, want)
		_, err = m.Contenders(ctx)
		require.ErrorContains(t, err, want)
	}
	assert.Empty(t, rig.Proxy.Requests())
}

func TestMultiGuardCoversEveryPath(t *testing.T) {
	t.Parallel()
	for _, victim := range bothPaths {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			hold := acquire(ctx, t, lock.NewMulti(rig.Client, bothPaths))
			_, err := rig.Client.Multi(ctx, hold.Guard(), client.CreateOp("/in-time", nil))
			require.NoError(t, err)

			stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpMulti))
			write := testkit.Go(func() (any, error) { return rig.Client.Multi(ctx, hold.Guard(), client.CreateOp("/late", nil)) })
			testkit.Receive(t, stalled)
			require.NoError(t, rig.Direct.DeleteTree(ctx, victim))
			resume()
			require.ErrorIs(t, write.Err(t), lock.ErrLost)
			require.ErrorIs(t, hold.Release(), client.ErrNodeDeleted)
			testkit.AwaitChildren(t, rig.Direct, "/a", 0)
			testkit.AwaitChildren(t, rig.Direct, "/b", 0)
		})
	}
}

func TestMultiAndMutexReenterEachOther(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	m := lock.NewMulti(c, bothPaths)
	a := acquire(ctx, t, lock.New(c, "/a"))
	assert.Nil(t, m.HoldFrom(a.Context()))
	both := acquire(a.Context(), t, m)
	b := acquire(both.Context(), t, lock.New(c, "/b"))
	assert.Equal(t, map[string]int64{"/a": a.Token(), "/b": b.Token()}, both.Tokens())

	require.NoError(t, a.Release())
	testkit.AwaitChildren(t, c, "/a", 1)
	require.NoError(t, both.Release())
	testkit.AwaitChildren(t, c, "/a", 0)
	testkit.AwaitChildren(t, c, "/b", 1)
	require.NoError(t, b.Release())
}

func TestMultiDoesNotWaitOutOfOrder(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	m := lock.NewMulti(c, bothPaths)
	b := acquire(ctx, t, lock.New(c, "/b"))
	require.NoError(t, acquire(b.Context(), t, m).Release(), "/a is free")

	rival := testkit.Go(func() (*lock.Hold, error) { return m.Acquire(ctx) })
	testkit.AwaitChildren(t, c, "/b", 2)
	_, err := m.Acquire(b.Context())
	require.ErrorIs(t, err, lock.ErrOutOfOrder)
	require.ErrorIs(t, err, lock.ErrHeld)
	require.NoError(t, b.Release())
	rival.Value(t)
}

func TestSiblingsUnderAMultiTakeTurns(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	m, b := lock.NewMulti(c, bothPaths), lock.New(c, "/b")
	var inside atomic.Int64
	work := func(context.Context) error {
		assert.EqualValues(t, 1, inside.Add(1))
		defer inside.Add(-1)
		time.Sleep(time.Millisecond)
		return nil
	}
	widen := func(ctx context.Context) error {
		time.Sleep(time.Millisecond)
		return m.Do(ctx, work)
	}
	require.NoError(t, m.Do(testkit.Context(t), func(ctx context.Context) error {
		var siblings sync.WaitGroup
		for range 10 {
			siblings.Go(func() { assert.NoError(t, m.Do(ctx, work)) })
			siblings.Go(func() { assert.NoError(t, b.Do(ctx, work)) })
			siblings.Go(func() { assert.NoError(t, b.Do(ctx, widen)) })
		}
		siblings.Wait()
		return nil
	}))
}

func TestMultiStartsAgainWhenItLosesAnEarlierLock(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*testing.T, *testkit.Rig){
		"deleted": func(t *testing.T, rig *testkit.Rig) {
			name := testkit.AwaitChildren(t, rig.Direct, "/a", 1)[0]
			require.NoError(t, rig.Direct.Delete(t.Context(), "/a/"+name, client.AnyVersion))
		},
		"expired": func(t *testing.T, rig *testkit.Rig) {
			rig.Proxy.Refuse()
			require.NoError(t, rig.Proxy.ExpireSessions(t.Context()))
			rig.Proxy.Heal()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
			b := acquire(ctx, t, lock.New(rig.Direct, "/b"))
			waiter := testkit.Go(func() (*lock.Hold, error) { return lock.NewMulti(rig.Client, bothPaths).Acquire(ctx) })
			awaitWatches(t, rig.Proxy, 2) // it knows that it is in line
			fault(t, rig)
			testkit.AwaitChildren(t, rig.Direct, "/a", 1)
			require.NoError(t, b.Release())

			hold := waiter.Value(t)
			_, err := rig.Client.Multi(ctx, hold.Guard())
			require.NoError(t, err)
		})
	}
}

func TestMultiInsideALostHoldFails(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	acquire(ctx, t, lock.New(rig.Direct, "/b"))
	a := acquire(ctx, t, lock.New(rig.Client, "/a"))
	waiter := testkit.Go(func() (*lock.Hold, error) {
		return lock.NewMulti(rig.Client, bothPaths).Acquire(context.WithoutCancel(a.Context()))
	})
	testkit.AwaitChildren(t, rig.Direct, "/b", 2)
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	require.ErrorIs(t, waiter.Err(t), lock.ErrLost)
}

func TestMultiCopesWithLostReplies(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]zktest.Match{
		"create": zktest.Is(zktest.OpCreate), "list": zktest.Is(zktest.OpChildren, zktest.OpMultiRead), "delete": zktest.Is(zktest.OpDelete),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			_, err := rig.Direct.Create(ctx, "/b", nil)
			require.NoError(t, err)
			dropped := rig.Proxy.DropReply(func(r zktest.Request) bool {
				grouped := r.Nodes > 1 || r.Reads > 1 // The calls for the two paths may share a request.
				return kind(r) && (grouped || slices.Contains(strings.Split(r.Path, "/"), "b"))
			})
			hold := acquire(ctx, t, lock.NewMulti(rig.Client, bothPaths))
			testkit.AwaitChildren(t, rig.Direct, "/b", 1)
			require.NoError(t, hold.Release())
			testkit.Receive(t, dropped)
			testkit.AwaitChildren(t, rig.Direct, "/a", 0)
			testkit.AwaitChildren(t, rig.Direct, "/b", 0)
		})
	}
}
