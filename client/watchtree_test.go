package client_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

// watchTree returns once the watch is set. Next waits for that many events.
func watchTree(t *testing.T, c *client.Client, path string) (next func(n int) []string, stop func()) {
	t.Helper()
	pull, stop := iter.Pull2(c.WatchTree(testkit.Context(t), path))
	t.Cleanup(stop)
	next = func(n int) (events []string) {
		t.Helper()
		for range n {
			event, err, _ := pull()
			require.NoError(t, err)
			events = append(events, fmt.Sprint(event.Kind, " ", event.Path))
		}
		return events
	}
	require.Equal(t, []string{"missed " + path}, next(1))
	return next, stop
}

func TestWatchTreeTellsOfEveryChangeInOrder(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	all, _ := watchTree(t, rig.Client, "/")
	first, stopFirst := watchTree(t, rig.Client, "/a")
	second, _ := watchTree(t, rig.Client, "/a")
	assert.Equal(t, []zktest.Op{zktest.OpAddWatch, zktest.OpAddWatch}, testkit.Ops(rig.Proxy), "one for each path")

	_, err := rig.Direct.Multi(t.Context(), client.CreateOp("/a", nil), client.CreateOp("/ab", nil), client.CreateOp("/a/b", nil),
		client.SetOp("/a/b", nil, 0), client.SetOp("/a/b", nil, 1), client.DeleteOp("/a/b", 2), client.DeleteOp("/a", 0))
	require.NoError(t, err)
	want := []string{"created /a", "created /a/b", "changed /a/b", "changed /a/b", "deleted /a/b", "deleted /a"}
	assert.Equal(t, want, first(6))
	assert.Equal(t, want, second(6))
	assert.Equal(t, slices.Insert(want, 1, "created /ab"), all(7))

	stopFirst()
	create(t, rig.Direct, "/a")
	assert.Equal(t, []string{"created /a"}, second(1))
}

func TestWatchTreeSaysWhenItMayHaveMissedChanges(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
	next, _ := watchTree(t, rig.Client, "/")
	for _, outage := range []string{"/cut", "/expiry"} {
		rig.Proxy.Refuse()
		testkit.AwaitState(t, rig.Client, client.Suspended)
		create(t, rig.Direct, outage)
		if outage == "/expiry" {
			require.NoError(t, rig.Proxy.ExpireSessions(ctx))
		}
		rig.Proxy.Heal()
		require.Equal(t, []string{"missed /"}, next(1))
		require.NoError(t, rig.Direct.Delete(ctx, outage, 0))
		require.Equal(t, []string{"deleted " + outage}, next(1))
	}
}

func TestWatchTreeEndsWithAnError(t *testing.T) {
	t.Parallel()
	connect := zktest.Chroot(t)
	lastError := func(ctx context.Context, c *client.Client, path string, onEvent func()) (last error) {
		for _, last = range c.WatchTree(ctx, path) {
			onEvent()
		}
		return last
	}
	c := zktest.Connect(t, connect)
	ctx, cancel := context.WithCancel(testkit.Context(t))
	require.ErrorIs(t, lastError(ctx, c, "relative", func() {}), client.ErrInvalidPath)
	require.ErrorIs(t, lastError(ctx, zktest.Connect(t, connect, testkit.OldServer), "/", func() {}), client.ErrUnsupported)
	require.ErrorIs(t, lastError(ctx, c, "/", cancel), context.Canceled)
	require.ErrorIs(t, lastError(testkit.Context(t), c, "/", func() { _ = c.Close() }), client.ErrClosed)
}

// Before ZooKeeper 3.9, the two kinds of watch take a path's one slot from each other.
func TestTreeWatchesAndOneShotWatchesShareAPath(t *testing.T) {
	t.Parallel()
	ctx, rig, random := testkit.Context(t), testkit.NewRig(t), rand.New(rand.NewPCG(15, 1))
	c, root := rig.Client, create(t, rig.Direct, "/p")
	var onData, onChildren []*client.Watch
	var next func(int) []string
	var stop func()
	requireFired := func(watches []*client.Watch, event string) {
		require.NoError(t, c.Sync(ctx, root)) // whose reply comes behind the events
		for _, w := range watches {
			require.True(t, w.Fired(), event)
		}
		if next != nil {
			require.Equal(t, []string{event}, next(1))
		}
	}
	for step := range 400 {
		switch random.IntN(6) {
		case 0:
			if next == nil {
				next, stop = watchTree(t, c, root)
			} else {
				stop()
				next = nil
			}
		case 1:
			_, _, w, err := c.GetW(ctx, root)
			require.NoError(t, err)
			onData = append(onData, w)
		case 2:
			_, _, w, err := c.ChildrenW(ctx, root)
			require.NoError(t, err)
			onChildren = append(onChildren, w)
		case 3:
			_, err := rig.Direct.Set(ctx, root, nil, client.AnyVersion)
			require.NoError(t, err)
			requireFired(onData, "changed /p")
			onData = nil
		case 4:
			requireFired(onChildren, "created "+create(t, rig.Direct, fmt.Sprint("/p/", step)))
			onChildren = nil
		case 5:
			_, _, w, err := c.ExistsW(ctx, root)
			require.NoError(t, err)
			w.Stop()
		}
	}
}

func TestRemovingAnAbandonedWatchSparesTheTreeWatchOnItsPath(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	next, _ := watchTree(t, rig.Client, create(t, rig.Direct, "/p"))
	for _, path := range []string{"/p", "/other"} {
		_, _, w, err := rig.Client.ExistsW(ctx, path)
		require.NoError(t, err)
		w.Stop()
	}
	testkit.Eventually(t, func(c *assert.CollectT) {
		assert.Positive(c, testkit.Count(rig.Proxy, zktest.Is(zktest.OpRemoveWatches)))
	})
	require.NoError(t, rig.Client.Sync(ctx, "/"))
	create(t, rig.Direct, "/p/child")
	assert.Equal(t, []string{"created /p/child"}, next(1))
}

func TestLostConnectionsDoNotMakeAServerOld(t *testing.T) {
	t.Parallel()
	proxy := zktest.NewProxy(t, zktest.Chroot(t))
	proxy.DropReply(zktest.Is(zktest.OpAddWatch))
	next, _ := watchTree(t, zktest.Connect(t, proxy.ConnectString()), "/")
	for range 3 {
		proxy.DropRequest(zktest.Is(zktest.OpAddWatch))
	}
	proxy.Cut()
	assert.Equal(t, []string{"missed /"}, next(1))
}

func TestAServerThatHangsUpOnTheQuestionStillServes(t *testing.T) {
	t.Parallel()
	proxy := zktest.NewProxy(t, zktest.Chroot(t))
	for range 9 {
		proxy.DropRequest(zktest.Is(zktest.OpAddWatch))
	}
	_, err := zktest.Connect(t, proxy.ConnectString()).WhoAmI(testkit.Context(t))
	require.ErrorIs(t, err, client.ErrUnsupported)
}
