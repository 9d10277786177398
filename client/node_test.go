package client_test

import (
	"context"
	"fmt"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/owned"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

type creator func(context.Context, *client.Session) (*client.Node, error)

func forEachKindOfNode(t *testing.T, test func(*testing.T, *testkit.Rig, creator)) {
	t.Parallel()
	for name, own := range map[string]creator{
		"named": func(ctx context.Context, s *client.Session) (*client.Node, error) {
			return s.CreateNode(ctx, "/dir/node", nil)
		},
		"ticket": func(ctx context.Context, s *client.Session) (*client.Node, error) {
			node, _, err := s.CreateTicket(ctx, "/dir", "lock-", nil)
			return node, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := testkit.NewRig(t, client.WithSessionTimeout(10*time.Minute))
			create(t, rig.Client, "/dir")
			rig.Proxy.Reset()
			test(t, rig, own)
		})
	}
}

func TestNodeIsMadeAndRemovedOnceWhateverIsLost(t *testing.T) {
	forEachKindOfNode(t, func(t *testing.T, rig *testkit.Rig, own creator) {
		for _, drop := range []func(zktest.Match) <-chan struct{}{rig.Proxy.DropReply, rig.Proxy.DropRequest} {
			dropped := drop(zktest.Is(zktest.OpCreate))
			node, err := own(testkit.Context(t), session(t, rig.Client))
			require.NoError(t, err)
			testkit.Receive(t, dropped)
			names, _, err := rig.Client.Children(t.Context(), "/dir")
			require.NoError(t, err)
			assert.Equal(t, []string{path.Base(node.Path())}, names)
			assert.Equal(t, stat(t, rig.Client, node.Path()).Czxid, node.Czxid())

			dropped = drop(zktest.Is(zktest.OpDelete))
			require.NoError(t, node.Release())
			testkit.Receive(t, dropped)
			testkit.AwaitChildren(t, rig.Client, "/dir", 0)
		}
	})
}

func TestNodeOfACallerWhoLeftIsDeleted(t *testing.T) {
	forEachKindOfNode(t, func(t *testing.T, rig *testkit.Rig, own creator) {
		s := session(t, rig.Client)
		for round, loseReply := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpCreate))
			call := testkit.Go(func() (*client.Node, error) { return own(ctx, s) })
			testkit.Receive(t, stalled)
			cancel()
			require.ErrorIs(t, call.Err(t), context.Canceled)
			if loseReply {
				rig.Proxy.BlackHole(zktest.Outbound)
				resume()
				testkit.AwaitChildren(t, rig.Direct, "/dir", 1)
				rig.Proxy.Cut()
				rig.Proxy.Heal()
			} else {
				resume()
			}
			testkit.Eventually(t, func(collect *assert.CollectT) {
				assert.EqualValues(collect, 2*(round+1), stat(t, rig.Direct, "/dir").ChildVersion, "created and deleted")
			})
		}
	})
}

func TestNodeIsReleasedAfterAnOutage(t *testing.T) {
	forEachKindOfNode(t, func(t *testing.T, rig *testkit.Rig, own creator) {
		node, err := own(t.Context(), session(t, rig.Client))
		require.NoError(t, err)
		rig.Proxy.BlackHole(zktest.Both)
		require.NoError(t, node.Release())
		require.ErrorIs(t, node.Err(), client.ErrReleased)
		rig.Proxy.Cut()
		rig.Proxy.Heal()
		testkit.AwaitChildren(t, rig.Direct, "/dir", 0)
	})
}

func TestNamedNodeLeavesAnothersAlone(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	s := session(t, rig.Client)
	node, err := s.CreateNode(ctx, "/a", nil)
	require.NoError(t, err)
	_, err = s.CreateNode(ctx, "/a", nil)
	require.ErrorIs(t, err, client.ErrNodeExists)

	require.NoError(t, rig.Direct.Delete(ctx, "/a", client.AnyVersion))
	theirs, err := session(t, rig.Direct).CreateNode(ctx, "/a", nil)
	require.NoError(t, err)
	require.NoError(t, s.Sync(ctx, "/"))
	node.Abandon()

	rig.Proxy.DropReply(zktest.Is(zktest.OpCreate))
	_, err = s.CreateNode(ctx, "/a", nil)
	require.ErrorIs(t, err, client.ErrNodeExists)
	assert.Equal(t, theirs.Czxid(), stat(t, rig.Direct, "/a").Czxid)
}

func TestSessionRefusesMoreNodesThanAServerCouldClose(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	s := session(t, zktest.Connect(t, zktest.Chroot(t), client.WithMaxRequestSize(10_000)))
	own := func(i int) (*client.Node, error) { return s.CreateNode(ctx, fmt.Sprintf("/%04000d", i), nil) }
	var last *client.Node
	for i := range 3 {
		var err error
		last, err = own(i)
		require.NoError(t, err)
	}
	_, err := own(3)
	require.ErrorIs(t, err, client.ErrTooLarge)
	last.Abandon()
	_, err = own(2)
	require.NoError(t, err)
}

func TestOnlyAClientWithTicketsRenewsAndOnceForAll(t *testing.T) { // alone, as starting JVMs would starve its lease
	const timeout = 4 * time.Second
	ctx := testkit.Context(t)
	idle, busy := testkit.NewRig(t, client.WithSessionTimeout(timeout)), testkit.NewRig(t, client.WithSessionTimeout(timeout))
	start := time.Now()
	var nodes []*client.Node
	for range 100 {
		node, _, err := session(t, busy.Client).CreateTicket(ctx, "/dir", "lock-", nil)
		require.NoError(t, err)
		require.NoError(t, (*owned.Node)(node).Secure(ctx))
		nodes = append(nodes, node)
	}
	time.Sleep(timeout * 5 / 4)

	for _, node := range nodes {
		require.NoError(t, node.Err())
	}
	renewals := testkit.Count(busy.Proxy, zktest.Is(zktest.OpCheck))
	assert.Positive(t, renewals)
	assert.LessOrEqual(t, renewals, 2*int(time.Since(start)/(timeout/8)))
	assert.Zero(t, testkit.Count(idle.Proxy, func(r zktest.Request) bool { return r.Op != zktest.OpSync }), "a reconnect syncs")
}
