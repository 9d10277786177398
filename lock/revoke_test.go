package lock_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

func revoke(t *testing.T, c *client.Client, path string) []lock.Contender {
	t.Helper()
	asked, err := lock.Revoke(t.Context(), c, path)
	require.NoError(t, err)
	return asked
}

func TestRevokeAsksTheHolderAndForcesNothing(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	assert.Empty(t, revoke(t, c, lockPath))
	hold := acquire(ctx, t, lock.New(c, lockPath, lock.WithLabel("backup")))
	waiter := enqueue(ctx, t, c, 2)

	asked := revoke(t, c, lockPath)
	require.Len(t, asked, 1)
	assert.Equal(t, "backup", asked[0].Label)
	all := contenders(t, c)
	assert.Equal(t, []any{true, "backup", os.Getpid(), false}, []any{all[0].Revoked, all[0].Label, all[0].PID, all[1].Revoked})
	testkit.Receive(t, hold.Revoked()) // which it had not looked at before
	require.NoError(t, hold.Err())
	assert.False(t, waiter.Returned())

	require.NoError(t, lock.RevokeContender(ctx, c, all[1].Path))
	require.NoError(t, hold.Release())
	testkit.Receive(t, waiter.Value(t).Revoked())
	require.ErrorIs(t, lock.RevokeContender(ctx, c, all[0].Path), client.ErrNoNode)
}

func TestRevocationOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	hold := acquire(ctx, t, lock.New(rig.Client, lockPath))
	revoked := hold.Revoked()
	awaitWatches(t, rig.Proxy, 2)
	require.NoError(t, rig.Client.Sync(ctx, "/")) // the server has set the watches
	select {
	case <-revoked:
		require.Fail(t, "no one has asked yet")
	default:
	}

	rig.Proxy.Refuse()
	revoke(t, rig.Direct, lockPath)
	rig.Proxy.Heal()
	testkit.Receive(t, revoked)
	require.NoError(t, hold.Release())
}

func TestRevokeAsksAgainAfterALostReply(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	hold := acquire(testkit.Context(t), t, lock.NewMulti(rig.Direct, bothPaths))
	dropped := rig.Proxy.DropReply(zktest.Is(zktest.OpSet))
	assert.Len(t, revoke(t, rig.Client, "/b"), 1)
	testkit.Receive(t, dropped)
	testkit.Receive(t, hold.Revoked())
}

func TestRevokeAsksOnlyTheHoldersOfASemaphore(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	s := lock.NewSemaphore(c, poolPath, 2)
	first, second := acquire(ctx, t, s), acquire(ctx, t, s)
	enqueueAtPool(ctx, t, c, 2, 1)
	assert.Len(t, revoke(t, c, poolPath), 2)
	testkit.Receive(t, first.Revoked())
	testkit.Receive(t, second.Revoked())
}

func TestRevokeOverwritesNothingButALocksTicket(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	for _, node := range []string{"/config", "/leader/a-latch-0000000000"} {
		_, err := c.Create(ctx, node, []byte("precious"), client.WithParents())
		require.NoError(t, err)
		require.ErrorIs(t, lock.RevokeContender(ctx, c, node), client.ErrBadArguments)
	}
	_, err := lock.Revoke(ctx, c, "/leader")
	require.ErrorIs(t, err, lock.ErrIncompatible)
	_, err = lock.Revoke(ctx, c, "leader")
	require.ErrorIs(t, err, client.ErrInvalidPath)
}

func TestRevokeOverwritesTheTicketOfAHolderThatHeedsNothingElse(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	// Curator names its tickets so, and so does Docent 0.1.0.
	ticket, err := c.Create(ctx, lockPath+"/_c_0b0e7a52-5d3c-4c8e-9a41-7f2d6c1e8b90-lock-", nil,
		client.WithMode(client.EphemeralSequential), client.WithParents())
	require.NoError(t, err)
	_, err = c.Set(ctx, ticket, []byte(`{"host":"h","pid":7}`), client.AnyVersion)
	require.NoError(t, err)
	assert.False(t, contenders(t, c)[0].Revoked)

	assert.Equal(t, 7, revoke(t, c, lockPath)[0].PID)
	data, _, err := c.Get(ctx, ticket)
	require.NoError(t, err)
	assert.Equal(t, "__REVOKE__", string(data))
	holder := contenders(t, c)[0]
	assert.Equal(t, []any{true, true, ""}, []any{holder.Revoked, holder.Overwritten, holder.Label})
}

func TestRevokeNeedsNoPermissionToRead(t *testing.T) {
	t.Parallel()
	ctx, connect := testkit.Context(t), zktest.Chroot(t)
	c := zktest.Connect(t, connect, client.WithDigestAuth("ann", "secret"),
		client.WithACL(client.CreatorACL(client.PermAll), client.WorldACL(client.PermWrite)))
	hold := acquire(ctx, t, lock.New(c, lockPath))
	require.NoError(t, lock.RevokeContender(ctx, zktest.Connect(t, connect), contenders(t, c)[0].Path))
	testkit.Receive(t, hold.Revoked())
}
