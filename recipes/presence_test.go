package recipes_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

const presencePath = "/present/me"

func startPresence(t *testing.T, c *client.Client, data string) *recipes.Presence {
	t.Helper()
	p, err := recipes.NewPresence(c, presencePath, []byte(data))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Close()) })
	return p
}

// awaitPresence waits until owner's present session has the node, with the data.
func awaitPresence(t *testing.T, owner *client.Client, want string) (stat client.Stat) {
	t.Helper()
	testkit.Eventually(t, func(c *assert.CollectT) {
		session, err := owner.Session(t.Context())
		require.NoError(c, err)
		var data []byte
		data, stat, err = session.Get(t.Context(), presencePath)
		require.NoError(c, err)
		assert.Equal(c, want, string(data))
		assert.Equal(c, session.ID(), stat.EphemeralOwner)
	})
	return stat
}

func awaitObstacle(t *testing.T, p *recipes.Presence, want error) {
	t.Helper()
	testkit.Eventually(t, func(c *assert.CollectT) { assert.ErrorIs(c, p.Status().Err, want) })
	assert.False(t, p.Status().Current)
}

func TestPresenceHeals(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	p := startPresence(t, rig.Client, "1")
	require.NoError(t, p.Wait(ctx))
	first := awaitPresence(t, rig.Client, "1")

	rig.Proxy.Cut()
	require.NoError(t, p.Set(ctx, []byte("2")))
	assert.Equal(t, first.Czxid, awaitPresence(t, rig.Client, "2").Czxid, "a blip keeps the node")

	putNode(t, rig.Direct, presencePath, "overwritten")
	awaitPresence(t, rig.Client, "2")
	require.NoError(t, rig.Direct.Delete(ctx, presencePath, client.AnyVersion))
	awaitPresence(t, rig.Client, "2")

	rig.Proxy.Refuse()
	awaitObstacle(t, p, client.ErrConnectionLost)
	require.ErrorIs(t, p.Set(testkit.Timeout(t, 200*time.Millisecond), []byte("3")), client.ErrOutcomeUnknown)
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	rig.Proxy.Heal()
	require.NoError(t, p.Wait(ctx))
	awaitPresence(t, rig.Client, "3")
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.Is(zktest.OpCheck)), "it keeps no lease")
}

func TestPresenceSurvivesLostFrames(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			putNode(t, rig.Direct, "/present", "")
			dropped := drop(rig.Proxy, zktest.Is(zktest.OpCreate))
			p := startPresence(t, rig.Client, "1")
			require.NoError(t, p.Wait(ctx))
			testkit.Receive(t, dropped)

			dropped = drop(rig.Proxy, zktest.Is(zktest.OpSet))
			require.NoError(t, p.Set(ctx, []byte("2")))
			testkit.Receive(t, dropped)
			assert.EqualValues(t, 1, awaitPresence(t, rig.Client, "2").Version)

			dropped = drop(rig.Proxy, zktest.Is(zktest.OpDelete))
			require.NoError(t, p.Close())
			testkit.Receive(t, dropped)
			testkit.AwaitChildren(t, rig.Direct, "/present", 0)
		})
	}
}

func TestPresenceWaitsForAnotherOwnerAndLeavesItAlone(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	require.NoError(t, startPresence(t, rig.Direct, "old").Wait(ctx))
	before := awaitPresence(t, rig.Direct, "old")

	quitter := startPresence(t, rig.Client, "quitter")
	awaitObstacle(t, quitter, recipes.ErrTaken)
	err := quitter.Wait(testkit.Timeout(t, 200*time.Millisecond))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorIs(t, err, recipes.ErrTaken)
	require.NoError(t, quitter.Close())

	hasty := zktest.Connect(t, rig.Connect, client.WithSessionTimeout(time.Second))
	refused := startPresence(t, hasty, "refused")
	require.ErrorIs(t, refused.Wait(ctx), recipes.ErrTaken)
	require.NoError(t, ctx.Err())
	require.NoError(t, refused.Close())
	require.ErrorContains(t, startPresence(t, rig.Direct, "twin").Wait(ctx), "in this client")

	heir := startPresence(t, rig.Client, "heir")
	awaitObstacle(t, heir, recipes.ErrTaken)
	assert.Equal(t, before, awaitPresence(t, rig.Direct, "old"))
	rig.Direct.Close()
	require.NoError(t, heir.Wait(ctx))
	awaitPresence(t, rig.Client, "heir")
}

func TestPresenceWaitsOutTheNodeOfASessionThatItGaveUp(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(2*time.Second))
	p := startPresence(t, rig.Client, "1")
	require.NoError(t, p.Wait(ctx))
	old := awaitPresence(t, rig.Client, "1")

	rig.Proxy.BlackHole(zktest.Outbound) // the server still hears the client
	testkit.AwaitState(t, rig.Client, client.Expired)
	rig.Proxy.Heal()
	require.NoError(t, p.Wait(ctx))
	assert.NotEqual(t, old.EphemeralOwner, awaitPresence(t, rig.Client, "1").EphemeralOwner)
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.Is(zktest.OpDelete)), "a delete could hit a rival's node")
}

func TestPresenceClosedInAnOutageGoesForGood(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	p := startPresence(t, rig.Client, "1")
	require.NoError(t, p.Wait(ctx))
	rig.Proxy.Refuse()
	require.NoError(t, p.Close())
	rig.Proxy.Reset()
	rig.Proxy.Heal()
	testkit.AwaitChildren(t, rig.Direct, "/present", 0)
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.Is(zktest.OpCreate)))
	require.ErrorIs(t, p.Set(ctx, nil), recipes.ErrStopped)
	require.ErrorIs(t, p.Wait(ctx), recipes.ErrStopped)
}

func TestPresenceRefusals(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	_, err := recipes.NewPresence(rig.Client, "relative", nil)
	require.ErrorIs(t, err, client.ErrInvalidPath)

	_, err = rig.Direct.Create(ctx, "/present", nil, client.WithNodeACL(client.WorldACL(client.PermRead|client.PermAdmin)))
	require.NoError(t, err)
	p := startPresence(t, rig.Client, "1")
	require.ErrorIs(t, p.Wait(ctx), client.ErrNoAuth)
	_, err = rig.Direct.SetACL(ctx, "/present", []client.ACL{client.WorldACL(client.PermAll)}, client.AnyVersion)
	require.NoError(t, err)
	awaitPresence(t, rig.Client, "1")

	err = p.Set(ctx, make([]byte, client.DefaultMaxRequestSize))
	require.ErrorIs(t, err, client.ErrTooLarge)
	require.NotErrorIs(t, err, client.ErrOutcomeUnknown)
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	awaitPresence(t, rig.Client, "1")

	rig.Client.Close()
	awaitObstacle(t, p, client.ErrClosed)
}
