package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/calls"
	"github.com/zkdocent/docent/internal/test/testkit"
)

func TestWatchesFireOnTheirOwnChanges(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	c := rig.Client

	exists, _, creation, err := c.ExistsW(ctx, "/a")
	require.NoError(t, err)
	require.False(t, exists)
	create(t, c, "/a")
	assert.True(t, creation.Fired(), "before the reply to the write")

	_, _, data, err := c.GetW(ctx, "/a")
	require.NoError(t, err)
	_, _, children, err := c.ChildrenW(ctx, "/a")
	require.NoError(t, err)
	_, err = c.Set(ctx, "/a", nil, client.AnyVersion)
	require.NoError(t, err)
	assert.True(t, data.Fired())
	assert.False(t, data.Deleted())
	assert.False(t, children.Fired())

	watches, err := calls.WatchNodes(ctx, c, "/a", "/a", "/missing")
	require.NoError(t, err)
	assert.True(t, watches[2].Deleted())
	watches[0].Stop()
	called := make(chan struct{})
	watches[1].AfterFunc(func() { close(called) })
	require.NoError(t, rig.Direct.Delete(ctx, "/a", client.AnyVersion))
	require.NoError(t, children.Wait(ctx))
	testkit.Receive(t, called)
	assert.True(t, children.Deleted())
	assert.True(t, watches[1].Deleted(), "though another subscriber has stopped")
	assert.False(t, watches[0].Fired())
}

func TestWatchFiresWhenTheConnectionDrops(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	_, _, watch, err := rig.Client.GetW(t.Context(), "/")
	require.NoError(t, err)
	rig.Proxy.Cut()
	require.NoError(t, watch.Wait(testkit.Context(t)))
	assert.False(t, watch.Deleted())
}
