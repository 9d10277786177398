package client_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func TestStatesAreObservable(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t, client.WithSessionTimeout(3*time.Second))
	first := session(t, rig.Client)
	states, unread := rig.Client.Observe(t.Context()), rig.Client.Observe(t.Context())
	assert.Equal(t, client.Connected, testkit.Receive(t, states))

	rig.Proxy.BlackHole(zktest.Both)
	assert.Equal(t, client.Suspended, testkit.Receive(t, states))
	assert.Equal(t, client.Expired, testkit.Receive(t, states), "though no server has said so")
	require.ErrorIs(t, first.Err(), client.ErrSessionExpired)

	rig.Proxy.Heal()
	assert.Equal(t, client.Connected, testkit.Receive(t, states))
	assert.NotEqual(t, first.ID(), session(t, rig.Client).ID())

	require.NoError(t, rig.Client.Close())
	assert.Equal(t, client.Closed, testkit.Receive(t, unread))
	_, open := <-unread
	assert.False(t, open)
}

func TestSessionSurvivesReconnectsAndThenFailsForGood(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	pinned := session(t, rig.Client)
	for range 10 {
		rig.Proxy.Cut()
		require.NoError(t, pinned.Sync(ctx, "/"))
	}

	rig.Proxy.Refuse()
	testkit.AwaitState(t, rig.Client, client.Suspended)
	late := testkit.Go(func() (string, error) { return pinned.Create(ctx, "/late", nil) })
	free := testkit.Go(func() (string, error) { return rig.Client.Create(ctx, "/free", nil) })
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	rig.Proxy.Heal()
	require.ErrorIs(t, late.Err(t), client.ErrSessionExpired)
	free.Value(t)
	assert.Equal(t, []string{"free"}, testkit.AwaitChildren(t, rig.Client, "/", 1))
}

func TestReadsAreRepeated(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	dropped := rig.Proxy.DropReply(zktest.Is(zktest.OpGet))
	stat(t, rig.Client, "/")
	testkit.Receive(t, dropped)
}

func TestWriteWithALostReplyIsNotRepeated(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	c := rig.Client
	for _, write := range []func() (any, error){
		func() (any, error) { return c.Create(ctx, "/a", nil) },
		func() (any, error) { return c.Create(ctx, "/s-", nil, client.WithMode(client.PersistentSequential)) },
		func() (any, error) { return c.Set(ctx, "/a", nil, client.AnyVersion) },
		func() (any, error) { return c.Multi(ctx, client.SetOp("/a", nil, client.AnyVersion)) },
		func() (any, error) { return c.SetACL(ctx, "/a", []client.ACL{client.WorldACL(client.PermAll)}, 0) },
		func() (any, error) { return nil, c.Delete(ctx, "/a", 2) },
	} {
		rig.Proxy.DropReply(zktest.AnyWrite)
		_, err := write()
		require.ErrorIs(t, err, client.ErrOutcomeUnknown)
	}
	assert.Equal(t, []string{"s-0000000001"}, testkit.AwaitChildren(t, c, "/", 1))
	assert.Equal(t, 6, testkit.Count(rig.Proxy, zktest.AnyWrite))
}

func TestCancelledWriteIsInDoubtOnlyIfItWasSent(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	stalled, resume := rig.Proxy.Stall(zktest.AnyWrite)
	sent := testkit.Go(func() (string, error) { return rig.Client.Create(ctx, "/sent", nil) })
	testkit.Receive(t, stalled)
	cancel()
	require.ErrorIs(t, sent.Err(t), context.Canceled)
	require.ErrorIs(t, sent.Err(t), client.ErrOutcomeUnknown)

	_, err := rig.Client.Create(ctx, "/unsent", nil)
	require.ErrorIs(t, err, context.Canceled)
	require.NotErrorIs(t, err, client.ErrOutcomeUnknown)
	resume()
	assert.Equal(t, []string{"sent"}, testkit.AwaitChildren(t, rig.Client, "/", 1))
}

func TestCloseWakesEveryCall(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	_, _, watch, err := rig.Client.GetW(ctx, "/")
	require.NoError(t, err)
	stalled, _ := rig.Proxy.Stall(zktest.AnyWrite)
	write := testkit.Go(func() (string, error) { return rig.Client.Create(ctx, "/a", nil) })
	testkit.Receive(t, stalled)
	read := testkit.Go(func() (any, error) { return nil, rig.Client.Sync(ctx, "/") })

	require.NoError(t, rig.Client.Close())
	require.ErrorIs(t, write.Err(t), client.ErrClosed)
	require.ErrorIs(t, write.Err(t), client.ErrOutcomeUnknown)
	require.ErrorIs(t, read.Err(t), client.ErrClosed)
	assert.True(t, watch.Fired())
	require.EqualError(t, rig.Client.Sync(ctx, "/"), `sync "/": client is closed`)
	require.NoError(t, rig.Client.Close())
}

func TestCloseEndsTheSessionEvenBetweenConnections(t *testing.T) { // alone, as Close gives up on a starved server
	for range 10 {
		rig := testkit.NewRig(t, client.WithSessionTimeout(10*time.Minute))
		create(t, rig.Client, "/a", client.WithMode(client.Ephemeral))
		rig.Proxy.Refuse()
		testkit.AwaitState(t, rig.Client, client.Suspended)
		rig.Proxy.Heal()
		began := time.Now()
		require.NoError(t, rig.Client.Close())
		if time.Since(began) < time.Second { // else a busy machine made it give up, as it may
			testkit.AwaitChildren(t, rig.Direct, "/", 0)
			return
		}
	}
	t.Fatal("Close never had an answer in time")
}

// An errgroup cancels with a sibling's error, which can be any of ours.
func TestCauseOfAContextIsNotTakenForTheServersAnswer(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	c := rig.Client
	for _, cause := range []error{client.ErrNoNode, client.ErrNodeExists, client.ErrNotEmpty, client.ErrConnectionLost, client.ErrSessionExpired} {
		for _, call := range []func(context.Context) (any, error){
			func(ctx context.Context) (any, error) { _, _, err := c.Exists(ctx, "/"); return nil, err },
			func(ctx context.Context) (any, error) { return calls.WatchNodes(ctx, c, "/") },
			func(ctx context.Context) (any, error) { return nil, c.DeleteTree(ctx, "/none") },
			func(ctx context.Context) (any, error) { return c.Create(ctx, "/none/a", nil) },
		} {
			ctx, cancel := context.WithCancelCause(t.Context())
			stalled, resume := rig.Proxy.Stall(func(r zktest.Request) bool { return r.Op != zktest.OpRemoveWatches })
			result := testkit.Go(func() (any, error) { return call(ctx) })
			testkit.Receive(t, stalled)
			cancel(cause)
			require.ErrorIs(t, result.Err(t), context.Canceled)
			require.NotErrorIs(t, result.Err(t), cause)
			require.ErrorContains(t, result.Err(t), cause.Error())
			resume()
		}
	}
}

func TestCloseTriesAgainIfItsRequestIsLost(t *testing.T) { // alone, as Close gives up on a starved server
	rig := testkit.NewRig(t, client.WithSessionTimeout(10*time.Minute))
	create(t, rig.Client, "/a", client.WithMode(client.Ephemeral))
	dropped := rig.Proxy.DropRequest(zktest.Is(zktest.OpClose))
	require.NoError(t, rig.Client.Close())
	testkit.Receive(t, dropped)
	testkit.AwaitChildren(t, rig.Direct, "/", 0)
}

// A late handshake of the same session cuts a connection just so.
func TestCloseTriesAgainIfItsConnectionIsCutDuringTheSetUp(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		rig := testkit.NewMemoryRig(t)
		create(t, rig.Client, "/a", client.WithMode(client.Ephemeral))
		rig.Proxy.Refuse()
		testkit.AwaitState(t, rig.Client, client.Suspended)
		synctest.Wait()
		rig.Proxy.Heal()
		dropped := rig.Proxy.DropRequest(zktest.Is(zktest.OpSync))

		require.NoError(t, rig.Client.Close())
		testkit.Receive(t, dropped)
		_, _, err := rig.Direct.Get(t.Context(), "/a")
		require.ErrorIs(t, err, client.ErrNoNode)
	})
}

func TestCloseWhileALostCreateIsLookedForSaysClosed(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	s := session(t, rig.Client)
	rig.Proxy.DropReply(zktest.Is(zktest.OpCreate))
	looking, resume := rig.Proxy.Stall(zktest.Is(zktest.OpExists))
	call := testkit.Go(func() (*client.Node, error) { return s.CreateNode(ctx, "/a", nil) })
	testkit.Receive(t, looking)
	closing := testkit.Go(func() (any, error) { return nil, rig.Client.Close() })
	require.ErrorIs(t, call.Err(t), client.ErrClosed)
	require.NotErrorIs(t, call.Err(t), context.Canceled)
	resume()
	closing.Value(t)
}
