package barrier_test

import (
	"context"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

const gate = "/job/gate"

func start(ctx context.Context, call func(context.Context) error) *testkit.Future[any] {
	return testkit.Go(func() (any, error) { return nil, call(ctx) })
}

// awaitWatch waits until the client has set a watch and had the answer, and then
// resets the proxy.
func awaitWatch(t *testing.T, rig *testkit.Rig) {
	t.Helper()
	testkit.Eventually(t, func(collect *assert.CollectT) {
		assert.Positive(collect, testkit.Count(rig.Proxy, func(r zktest.Request) bool { return r.Watch }))
	})
	require.NoError(t, rig.Client.Sync(t.Context(), "/"))
	rig.Proxy.Reset()
}

// outage runs meanwhile with the client cut off.
func outage(rig *testkit.Rig, meanwhile func()) {
	rig.Proxy.Refuse()
	defer rig.Proxy.Heal()
	meanwhile()
}

func expire(t *testing.T, rig *testkit.Rig) {
	t.Helper()
	require.NoError(t, rig.Proxy.ExpireSessions(t.Context()))
}

func TestWaiterPassesOnRemovalAlone(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
	b := barrier.New(rig.Direct, gate)
	isSet := func() bool {
		closed, err := b.IsSet(ctx)
		require.NoError(t, err)
		return closed
	}
	require.NoError(t, b.Wait(ctx))
	require.NoError(t, b.Remove(ctx))
	assert.False(t, isSet())
	require.NoError(t, b.Set(ctx))
	require.NoError(t, b.Set(ctx))
	assert.True(t, isSet())
	require.ErrorIs(t, b.Wait(testkit.Timeout(t, 20*time.Millisecond)), context.DeadlineExceeded)

	waiter := start(ctx, barrier.New(rig.Client, gate).Wait)
	for _, wake := range []func(){
		rig.Proxy.Cut,
		func() { outage(rig, func() { expire(t, rig) }) },
		func() {
			_, err := rig.Direct.Set(ctx, gate, []byte("a note"), client.AnyVersion)
			require.NoError(t, err)
		},
	} {
		awaitWatch(t, rig)
		wake()
	}
	awaitWatch(t, rig)
	assert.False(t, waiter.Returned())
	require.NoError(t, b.Remove(ctx))
	require.NoError(t, waiter.Err(t))
	testkit.AwaitChildren(t, rig.Direct, "/job", 0)
}

func TestWaiterPassesIfTheBarrierWasSetAgainBeforeItLooked(t *testing.T) {
	t.Parallel()
	for name, blind := range map[string]func(*testing.T, *testkit.Rig){
		"slow":    func(_ *testing.T, rig *testkit.Rig) { rig.Proxy.BlackHole(zktest.Outbound) },
		"cut off": func(_ *testing.T, rig *testkit.Rig) { rig.Proxy.Refuse() },
		"expired": func(t *testing.T, rig *testkit.Rig) { rig.Proxy.Refuse(); expire(t, rig) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			b := barrier.New(rig.Direct, gate)
			require.NoError(t, b.Set(ctx))
			waiter := start(ctx, barrier.New(rig.Client, gate).Wait)
			awaitWatch(t, rig)
			blind(t, rig)
			require.NoError(t, b.Remove(ctx))
			require.NoError(t, b.Set(ctx))
			rig.Proxy.Heal()
			require.NoError(t, waiter.Err(t))
		})
	}
}

func TestSetAndRemoveApplyOnce(t *testing.T) {
	t.Parallel()
	set, remove := (*barrier.Barrier).Set, (*barrier.Barrier).Remove
	for name, test := range map[string]struct {
		do, undo func(*barrier.Barrier, context.Context) error
		closes   bool
	}{"set": {set, remove, true}, "remove": {remove, set, false}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			testkit.Create(t, rig.Direct, path.Dir(gate)) // A container could be reaped, and the faults hit its create.
			mine, theirs := barrier.New(rig.Client, gate), barrier.New(rig.Direct, gate)
			done := func(t require.TestingT) bool {
				exists, _, err := rig.Direct.Exists(ctx, gate)
				require.NoError(t, err)
				return exists == test.closes
			}
			for _, drop := range []func(zktest.Match) <-chan struct{}{rig.Proxy.DropRequest, rig.Proxy.DropReply} {
				require.NoError(t, test.undo(theirs, ctx))
				dropped := drop(zktest.Is(zktest.OpMulti))
				require.NoError(t, test.do(mine, ctx))
				testkit.Receive(t, dropped)
				assert.True(t, done(t))
			}

			// The reply is lost, and someone undoes the change before the client is back.
			for _, want := range []error{nil, client.ErrOutcomeUnknown} {
				require.NoError(t, test.undo(theirs, ctx))
				stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpMulti))
				call := start(ctx, func(ctx context.Context) error { return test.do(mine, ctx) })
				testkit.Receive(t, stalled)
				rig.Proxy.BlackHole(zktest.Outbound)
				resume()
				testkit.Eventually(t, func(collect *assert.CollectT) { assert.True(collect, done(collect)) })
				outage(rig, func() {
					require.NoError(t, test.undo(theirs, ctx))
					if want != nil {
						expire(t, rig)
					}
				})
				require.ErrorIs(t, call.Err(t), want)
				assert.False(t, done(t))
			}
		})
	}
}

func TestBarrierRefusesBadInput(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	for _, path := range []string{"", "/", "gate", "/gate/"} {
		b := barrier.New(c, path)
		for _, call := range []func(context.Context) error{b.Set, b.Remove, b.Wait} {
			require.ErrorIs(t, call(ctx), client.ErrInvalidPath)
		}
	}
	testkit.Create(t, c, gate+"/foreign")
	require.ErrorIs(t, barrier.New(c, gate).Remove(ctx), client.ErrNotEmpty)
	testkit.AwaitChildren(t, c, "/job", 1)
}

// A deposed leader answers reads and syncs from its old tree, and commits nothing.
// Here the barrier changes while the client's first commit is held up.
func TestNoCallTrustsAServerThatCannotCommit(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	b, elsewhere := barrier.New(rig.Client, gate), barrier.New(rig.Direct, gate)
	race := func(call, meanwhile func(context.Context) error) *testkit.Future[any] {
		stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpCheck))
		defer resume()
		result := start(ctx, call)
		testkit.Receive(t, stalled)
		require.NoError(t, meanwhile(ctx))
		return result
	}

	wait := race(b.Wait, elsewhere.Set)
	awaitWatch(t, rig)
	require.False(t, wait.Returned())

	race(b.Set, elsewhere.Remove).Value(t)
	wait.Value(t)
	closed, _, err := rig.Direct.Exists(ctx, gate)
	require.NoError(t, err)
	assert.True(t, closed)
}

func TestOpenBarrierIsPassedInOneRoundTrip(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	defer rig.Proxy.Heal()
	rig.Proxy.BlackHole(zktest.Outbound)
	passing := start(testkit.Context(t), barrier.New(rig.Client, "/open").Wait)
	testkit.Eventually(t, func(collect *assert.CollectT) {
		assert.Equal(collect, []zktest.Op{zktest.OpCheck, zktest.OpExists}, testkit.Ops(rig.Proxy))
	})
	rig.Proxy.BlackHole(zktest.Inbound)
	require.NoError(t, passing.Err(t))
}

func TestSetAndRemoveTakeOneRoundTripEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const roundTrip = 10 * time.Millisecond
		rig := testkit.NewMemoryRig(t)
		testkit.Create(t, rig.Direct, path.Dir(gate))
		rig.Proxy.Delay(roundTrip / 2)
		b := barrier.New(rig.Client, gate)
		for _, call := range []func(context.Context) error{b.Set, b.Remove, b.Set, b.Remove} {
			start := time.Now()
			require.NoError(t, call(t.Context()))
			assert.Equal(t, roundTrip, time.Since(start))
		}
		testkit.Eventually(t, func(collect *assert.CollectT) {
			names, _, err := rig.Direct.Children(t.Context(), "/zookeeper")
			assert.NoError(collect, err)
			assert.NotContains(collect, strings.Join(names, " "), "stamp-")
		})
	})
}

func TestStampsThatMayNotBeDeletedDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := zktest.NewMemory(t).Connect(t)
		_, err := c.SetACL(t.Context(), "/zookeeper", []client.ACL{client.WorldACL(client.PermRead | client.PermCreate)}, client.AnyVersion)
		require.NoError(t, err)
		before, _, err := c.Children(t.Context(), "/zookeeper")
		require.NoError(t, err)
		b := barrier.New(c, gate)
		for range 5 {
			require.NoError(t, b.Set(t.Context()))
			synctest.Wait()
			require.NoError(t, b.Remove(t.Context()))
		}
		testkit.AwaitChildren(t, c, "/zookeeper", len(before)+1)
	})
}

func TestSetWhoseReplyIsLostIsNotRepeatedAfterItsTreeWasDeleted(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	testkit.Create(t, rig.Direct, path.Dir(gate))
	rig.Proxy.BlackHole(zktest.Outbound)
	call := start(ctx, barrier.New(rig.Client, gate).Set)
	testkit.AwaitChildren(t, rig.Direct, path.Dir(gate), 1)
	outage(rig, func() { require.NoError(t, rig.Direct.DeleteTree(ctx, path.Dir(gate))) })
	require.NoError(t, call.Err(t))
	closed, err := barrier.New(rig.Direct, gate).IsSet(ctx)
	require.NoError(t, err)
	assert.False(t, closed)
}
