package rwlock_test

import (
	"context"
	"math/rand/v2"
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
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/zktest"
)

const lockPath = "/locks/atlas"

var sides = map[string]func(*rwlock.Lock) *rwlock.Side{"read": (*rwlock.Lock).Read, "write": (*rwlock.Lock).Write}

func acquire(ctx context.Context, t *testing.T, side *rwlock.Side) *rwlock.Hold {
	t.Helper()
	hold, err := side.Acquire(ctx)
	require.NoError(t, err)
	return hold
}

// enqueue starts an Acquire, and returns when it is the nth in line.
func enqueue(ctx context.Context, t *testing.T, side *rwlock.Side, nth int) *testkit.Future[*rwlock.Hold] {
	t.Helper()
	waiter := testkit.Go(func() (*rwlock.Hold, error) { return side.Acquire(ctx) })
	testkit.Eventually(t, func(collect *assert.CollectT) { assert.Len(collect, contenders(t, side), nth) })
	return waiter
}

func contenders(t *testing.T, side *rwlock.Side) []rwlock.Contender {
	t.Helper()
	all, err := side.Contenders(t.Context())
	assert.NoError(t, err)
	return all
}

func holding(t *testing.T, side *rwlock.Side) (holds []bool) {
	t.Helper()
	for _, c := range contenders(t, side) {
		holds = append(holds, c.Holds)
	}
	return holds
}

func awaitWatch(t *testing.T, proxy *zktest.Proxy, node string) {
	t.Helper()
	watches := func(r zktest.Request) bool { return r.Watch && strings.HasSuffix(r.Path, node) }
	testkit.Eventually(t, func(collect *assert.CollectT) { assert.Positive(collect, testkit.Count(proxy, watches)) })
}

func TestWritersAreAlone(t *testing.T) {
	t.Parallel()
	ctx, connect := testkit.Context(t), zktest.Chroot(t)
	var readers, writers, lastToken atomic.Int64
	var workers sync.WaitGroup
	for seed := range uint64(6) {
		l, random := rwlock.New(zktest.Connect(t, connect), lockPath), rand.New(rand.NewPCG(seed, 1))
		read := func(context.Context) error {
			readers.Add(1)
			defer readers.Add(-1)
			time.Sleep(time.Millisecond)
			assert.Zero(t, writers.Load())
			return nil
		}
		write := func(ctx context.Context) error {
			assert.EqualValues(t, 1, writers.Add(1))
			defer writers.Add(-1)
			token := l.Write().HoldFrom(ctx).Token()
			assert.Greater(t, token, lastToken.Swap(token))
			time.Sleep(time.Millisecond)
			assert.Zero(t, readers.Load())
			return nil
		}
		workers.Go(func() {
			for range 20 {
				if random.IntN(3) == 0 {
					assert.NoError(t, l.Write().Do(ctx, write))
				} else {
					assert.NoError(t, l.Read().Do(ctx, read))
				}
			}
		})
	}
	workers.Wait()
}

func TestGrantsFollowTicketOrder(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	l := rwlock.New(rig.Direct, lockPath)
	r1, r2 := acquire(ctx, t, l.Read()), acquire(ctx, t, l.Read())
	w1 := enqueue(ctx, t, l.Write(), 3)
	_, err := l.Read().TryAcquire(ctx)
	require.ErrorIs(t, err, rwlock.ErrHeld, "a reader does not overtake a writer")
	r3, r4 := enqueue(ctx, t, l.Read(), 4), enqueue(ctx, t, l.Read(), 5)
	w2 := enqueue(ctx, t, l.Write(), 6)
	enqueue(ctx, t, l.Read(), 7)
	last := enqueue(ctx, t, rwlock.New(rig.Client, lockPath).Read(), 8)
	line := contenders(t, l.Read())
	assert.Equal(t, []bool{true, true, false, false, false, false, false, false}, holding(t, l.Write()))

	require.NoError(t, r2.Release())
	assert.False(t, w1.Returned())
	require.NoError(t, r1.Release())
	w1.Value(t)
	assert.False(t, r3.Returned() || r4.Returned())
	require.NoError(t, w1.Value(t).Release())
	r3.Value(t)
	require.NoError(t, r4.Value(t).Release())
	assert.False(t, w2.Returned())
	require.NoError(t, r3.Value(t).Release())
	w2.Value(t)

	awaitWatch(t, rig.Proxy, line[5].Path)
	assert.False(t, last.Returned())
	assert.Zero(t, rig.Proxy.Notifications(), "a reader waits only on the nearest writer")
	require.NoError(t, w2.Value(t).Release())
	last.Value(t)
}

func TestReaderBehindAWriterThatGivesUpStillWaitsForAnEarlierOne(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	l := rwlock.New(rig.Direct, lockPath)
	first := acquire(ctx, t, l.Write())
	impatient, cancel := context.WithCancel(ctx)
	quitter := enqueue(impatient, t, l.Write(), 2)
	reader := enqueue(ctx, t, rwlock.New(rig.Client, lockPath).Read(), 3)
	cancel()
	require.ErrorIs(t, quitter.Err(t), context.Canceled)
	awaitWatch(t, rig.Proxy, contenders(t, l.Read())[0].Path)
	assert.False(t, reader.Returned())
	require.NoError(t, first.Release())
	reader.Value(t)
}

func TestBothSidesReenterPastAWaitingWriter(t *testing.T) {
	t.Parallel()
	for name, side := range sides {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, l := testkit.Context(t), rwlock.New(zktest.Connect(t, zktest.Chroot(t)), lockPath)
			outer := acquire(ctx, t, side(l))
			writer := enqueue(ctx, t, l.Write(), 2)
			inner, err := side(l).TryAcquire(outer.Context())
			require.NoError(t, err)
			assert.Same(t, inner, side(l).HoldFrom(inner.Context()))
			require.NoError(t, outer.Release())
			assert.Len(t, contenders(t, side(l)), 2)
			require.NoError(t, inner.Release())
			writer.Value(t)
		})
	}
}

func TestDowngradeLetsNoWriterInAndUpgradeFails(t *testing.T) {
	t.Parallel()
	ctx, l := testkit.Context(t), rwlock.New(zktest.Connect(t, zktest.Chroot(t)), lockPath)
	write := acquire(ctx, t, l.Write())
	writer := enqueue(ctx, t, l.Write(), 2)
	read := acquire(write.Context(), t, l.Read())
	assert.Same(t, write, l.Write().HoldFrom(read.Context()))
	require.NoError(t, acquire(read.Context(), t, l.Write()).Release(), "the write hold still stands")

	require.NoError(t, write.Release())
	require.NoError(t, read.Err())
	assert.Equal(t, read.Token(), contenders(t, l.Read())[0].Token)
	assert.Nil(t, l.Write().HoldFrom(read.Context()))
	_, err := l.Write().Acquire(read.Context())
	require.ErrorIs(t, err, rwlock.ErrUpgrade)
	assert.False(t, writer.Returned())

	require.NoError(t, read.Release())
	require.NoError(t, writer.Value(t).Release())
	err = l.Read().Do(ctx, func(ctx context.Context) error {
		return l.Write().Do(ctx, func(context.Context) error { panic("upgraded") })
	})
	require.ErrorIs(t, err, rwlock.ErrUpgrade)
}

// After 5.4.0, Curator's downgrade makes a plain ephemeral read node that has
// the number of the write node. Their UUIDs sort either way.
func TestWriterWaitsForCuratorsDowngradeNode(t *testing.T) {
	t.Parallel()
	for _, prefix := range []string{"_c_00000000-0000-4000-8000-000000000000-", "_c_ffffffff-ffff-4fff-bfff-ffffffffffff-"} {
		t.Run(prefix, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			write, err := rig.Direct.Create(ctx, lockPath+"/_c_88888888-8888-4888-8888-888888888888-__WRIT__", nil,
				client.WithMode(client.EphemeralSequential), client.WithParents())
			require.NoError(t, err)
			l := rwlock.New(rig.Client, lockPath)
			reader := enqueue(ctx, t, rwlock.New(rig.Direct, lockPath).Read(), 2)
			writer := enqueue(ctx, t, l.Write(), 3)
			awaitWatch(t, rig.Proxy, contenders(t, l.Read())[1].Path)

			read, err := rig.Direct.Create(ctx, lockPath+"/"+prefix+"__READ__"+write[len(write)-10:], nil, client.WithMode(client.Ephemeral))
			require.NoError(t, err)
			assert.Equal(t, []bool{true, true, false, false}, holding(t, l.Read()))
			require.NoError(t, rig.Direct.Delete(ctx, write, client.AnyVersion))
			require.NoError(t, reader.Value(t).Release())

			awaitWatch(t, rig.Proxy, read)
			assert.False(t, writer.Returned())
			require.NoError(t, rig.Direct.Delete(ctx, read, client.AnyVersion))
			writer.Value(t)
		})
	}
}

func TestWriterRightBehindADowngradeLooksAgain(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	write, err := rig.Direct.Create(ctx, lockPath+"/a-__WRIT__", nil, client.WithMode(client.EphemeralSequential), client.WithParents())
	require.NoError(t, err)
	writer := enqueue(ctx, t, rwlock.New(rig.Client, lockPath).Write(), 2)
	awaitWatch(t, rig.Proxy, write)

	read := lockPath + "/b-__READ__" + write[len(write)-10:]
	_, err = rig.Direct.Multi(ctx, client.CreateOp(read, nil, client.WithMode(client.Ephemeral)), client.DeleteOp(write, client.AnyVersion))
	require.NoError(t, err)
	awaitWatch(t, rig.Proxy, read)
	assert.False(t, writer.Returned())
	require.NoError(t, rig.Direct.Delete(ctx, read, client.AnyVersion))
	writer.Value(t)
}

func TestHandOffBetweenDocentsWritersNeedsNoRequest(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(10*time.Minute))
	acquire(ctx, t, rwlock.New(rig.Client, "/starts-the-lease").Write())
	direct := rwlock.New(rig.Direct, lockPath).Write()
	first := acquire(ctx, t, direct)
	second := enqueue(ctx, t, rwlock.New(rig.Client, lockPath).Write(), 2)
	awaitWatch(t, rig.Proxy, contenders(t, direct)[0].Path)
	require.NoError(t, rig.Client.Sync(ctx, "/")) // the server has set the watch

	rig.Proxy.BlackHole(zktest.Inbound)
	defer rig.Proxy.Heal()
	require.NoError(t, first.Release())
	second.Value(t)
}

// It is not parallel, as it would starve the tests of leases.
func TestCrowdOfOneClientKeepsWritersAloneAndListsSeldom(t *testing.T) {
	const callers, turns = 300, 2
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	first := acquire(ctx, t, rwlock.New(rig.Direct, lockPath).Write())
	var inside sync.RWMutex
	var workers sync.WaitGroup
	for i := range callers {
		l := rwlock.New(rig.Client, lockPath)
		side, enter, leave := l.Read(), inside.TryRLock, inside.RUnlock
		if i%3 == 0 {
			side, enter, leave = l.Write(), inside.TryLock, inside.Unlock
		}
		workers.Go(func() {
			for range turns {
				assert.NoError(t, side.Do(ctx, func(context.Context) error {
					if assert.True(t, enter()) {
						time.Sleep(time.Millisecond)
						leave()
					}
					return nil
				}))
			}
		})
	}
	testkit.AwaitChildren(t, rig.Direct, lockPath, 1+callers)
	require.NoError(t, first.Release())
	workers.Wait()
	assert.Less(t, testkit.Count(rig.Proxy, zktest.Is(zktest.OpChildren)), callers*turns/2)
}

func TestWaitersCopeWithFaults(t *testing.T) {
	t.Parallel()
	for name, side := range sides {
		for _, op := range []zktest.Op{zktest.OpCreate, zktest.OpChildren, zktest.OpGet, zktest.OpDelete} {
			t.Run(name+"/lost reply to "+op.String(), func(t *testing.T) {
				t.Parallel()
				ctx, rig := testkit.Context(t), testkit.NewRig(t)
				first := acquire(ctx, t, rwlock.New(rig.Direct, lockPath).Write())
				dropped := rig.Proxy.DropReply(zktest.Is(op))
				waiter := testkit.Go(func() (*rwlock.Hold, error) { return side(rwlock.New(rig.Client, lockPath)).Acquire(ctx) })
				awaitWatch(t, rig.Proxy, "")
				assert.False(t, waiter.Returned())
				require.NoError(t, first.Release())
				require.NoError(t, waiter.Value(t).Release())
				testkit.Receive(t, dropped)
				testkit.AwaitChildren(t, rig.Direct, lockPath, 0)
			})
		}
		t.Run(name+"/cut and expired", func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			first := acquire(ctx, t, rwlock.New(rig.Direct, lockPath).Write())
			waiter := enqueue(ctx, t, side(rwlock.New(rig.Client, lockPath)), 2)
			rig.Proxy.Cut()
			require.NoError(t, rig.Proxy.ExpireSessions(ctx))
			testkit.AwaitChildren(t, rig.Direct, lockPath, 2)
			assert.False(t, waiter.Returned())
			require.NoError(t, first.Release())
			hold := waiter.Value(t)

			require.NoError(t, rig.Proxy.ExpireSessions(ctx))
			testkit.Receive(t, hold.Context().Done())
			require.ErrorIs(t, hold.Release(), rwlock.ErrLost)
		})
	}
}

func TestReaderThatIsCutOffIsToldBeforeAWriterStarts(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(3*time.Second))
	read := acquire(ctx, t, rwlock.New(rig.Client, lockPath).Read())
	rig.Proxy.BlackHole(zktest.Both)
	acquire(ctx, t, rwlock.New(rig.Direct, lockPath).Write())
	require.ErrorIs(t, context.Cause(read.Context()), rwlock.ErrLost)
}

func TestForeignChildren(t *testing.T) {
	t.Parallel()
	for child, want := range map[string]error{
		"0": nil, "config": nil, "__WRIT__": nil,
		"0a-lock-0000000000":         rwlock.ErrIncompatible,
		"0a__rlock__0000000000":      rwlock.ErrIncompatible,
		"leases/0a-lease-0000000000": rwlock.ErrIncompatible,
	} {
		t.Run(child, func(t *testing.T) {
			t.Parallel()
			ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
			_, err := c.Create(ctx, lockPath+"/"+child, nil, client.WithParents())
			require.NoError(t, err)
			for _, side := range sides {
				require.ErrorIs(t, side(rwlock.New(c, lockPath)).Do(ctx, func(context.Context) error { return nil }), want)
				testkit.AwaitChildren(t, c, lockPath, 1)
			}
		})
	}
}

func TestRevokeAsksEveryReaderAndNoWaiter(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	l := rwlock.New(c, lockPath)
	readers := []*rwlock.Hold{acquire(ctx, t, l.Read()), acquire(ctx, t, l.Read())}
	enqueue(ctx, t, l.Write(), 3)
	asked, err := lock.Revoke(ctx, c, lockPath)
	require.NoError(t, err)
	assert.Len(t, asked, 2)
	for _, reader := range readers {
		testkit.Receive(t, reader.Revoked())
	}
	assert.False(t, contenders(t, l.Write())[2].Revoked)
}
