package client_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func create(t *testing.T, c *client.Client, path string, opts ...client.CreateOption) string {
	t.Helper()
	created, err := c.Create(t.Context(), path, nil, opts...)
	require.NoError(t, err)
	return created
}

func stat(t *testing.T, c *client.Client, path string) client.Stat {
	t.Helper()
	_, stat, err := c.Get(t.Context(), path)
	require.NoError(t, err)
	return stat
}

func session(t *testing.T, c *client.Client) *client.Session {
	t.Helper()
	s, err := c.Session(testkit.Context(t))
	require.NoError(t, err)
	return s
}

func TestLifeOfANode(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))

	assert.Equal(t, "/é", create(t, c, "/é"))
	_, err := c.Create(ctx, "/é", nil)
	require.EqualError(t, err, `create "/é": node already exists`)
	data, _, err := c.Get(ctx, "/é")
	require.NoError(t, err)
	assert.Equal(t, []byte{}, data, "never null")

	set, err := c.Set(ctx, "/é", []byte("x"), 0)
	require.NoError(t, err)
	assert.EqualValues(t, 1, set.Version)
	assert.WithinDuration(t, time.Now(), set.Modified, time.Hour)
	_, err = c.Set(ctx, "/é", []byte("y"), 0)
	require.ErrorIs(t, err, client.ErrBadVersion)

	require.NoError(t, c.Sync(ctx, "/"))
	exists, found, err := c.Exists(ctx, "/é")
	require.NoError(t, err)
	assert.True(t, exists)
	assert.Equal(t, set, found)
	testkit.AwaitChildren(t, c, "/", 1)

	require.ErrorIs(t, c.Delete(ctx, "/", client.AnyVersion), client.ErrNotEmpty)
	require.ErrorIs(t, c.Delete(ctx, "/é", 0), client.ErrBadVersion)
	require.NoError(t, c.Delete(ctx, "/é", 1))
	exists, _, err = c.Exists(ctx, "/é")
	require.NoError(t, err)
	assert.False(t, exists)
	_, _, err = c.Get(ctx, "/é")
	require.ErrorIs(t, err, client.ErrNoNode)
}

func TestCreateModes(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))

	assert.Equal(t, "/0000000000", create(t, c, "/", client.WithMode(client.PersistentSequential)))
	assert.Equal(t, "/e-0000000001", create(t, c, "/e-", client.WithMode(client.EphemeralSequential)))
	create(t, c, "/e", client.WithMode(client.Ephemeral))
	assert.Equal(t, session(t, c).ID(), stat(t, c, "/e").EphemeralOwner)
	_, err := c.Create(ctx, "/e/a/b", nil, client.WithParents())
	require.ErrorIs(t, err, client.ErrEphemeralParent)
	_, err = c.Create(ctx, "/x", nil, client.WithMode(client.Ephemeral), client.WithTTL(time.Second))
	require.ErrorIs(t, err, client.ErrBadArguments)
	_, err = c.Create(ctx, "/no/parent", nil)
	require.ErrorIs(t, err, client.ErrNoNode)

	create(t, c, "/stays/a/leaf", client.WithParents())
	create(t, c, "/stays/reaped/b/leaf", client.WithContainerParents())
	create(t, c, "/stays/box", client.WithMode(client.Container))
	create(t, c, "/stays/box/leaf")
	create(t, c, "/stays/ttl", client.WithTTL(time.Millisecond))
	create(t, c, "/stays/ttl-", client.WithTTL(time.Millisecond), client.WithMode(client.PersistentSequential))
	for _, leaf := range []string{"/stays/a/leaf", "/stays/reaped/b/leaf", "/stays/box/leaf"} {
		require.NoError(t, c.Delete(ctx, leaf, client.AnyVersion))
	}
	assert.Equal(t, []string{"a"}, testkit.AwaitChildren(t, c, "/stays", 1))
}

func TestChrootIsCreatedWheneverItIsMissing(t *testing.T) {
	t.Parallel()
	connect := zktest.Chroot(t)
	outer, inner := zktest.Connect(t, connect), zktest.Connect(t, connect+"/my/app")
	assert.Equal(t, "/a", create(t, inner, "/a"))
	require.NoError(t, outer.DeleteTree(t.Context(), "/my"))
	_, err := inner.Multi(t.Context(), client.CreateOp("/b", nil))
	require.NoError(t, err)
	assert.Equal(t, []string{"b"}, testkit.AwaitChildren(t, outer, "/my/app", 1))
}

func TestDeleteTree(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	for i := range 300 {
		create(t, rig.Direct, fmt.Sprintf("/tree/%d/%d", i%280, i), client.WithParents())
	}
	create(t, rig.Direct, "/tree2")
	dropped := rig.Proxy.DropReply(zktest.Is(zktest.OpMulti))
	require.NoError(t, rig.Client.DeleteTree(ctx, "/tree"))
	testkit.Receive(t, dropped)
	assert.Equal(t, []string{"tree2"}, testkit.AwaitChildren(t, rig.Client, "/", 1))
	require.NoError(t, rig.Client.DeleteTree(ctx, "/tree"), "already gone")

	rootless, err := client.New(deadServer(t), quiet)
	require.NoError(t, err)
	defer rootless.Close()
	require.ErrorIs(t, rootless.DeleteTree(ctx, "/"), client.ErrInvalidPath)
}

func TestDeleteTreeListsAndDeletesInBulk(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	for i := range 100 {
		create(t, rig.Direct, fmt.Sprintf("/tree/%d/leaf", i), client.WithParents())
	}
	require.NoError(t, rig.Client.DeleteTree(testkit.Context(t), "/tree"))
	testkit.AwaitChildren(t, rig.Direct, "/", 0)
	assert.Equal(t, 1+100+100, testkit.Fetched(rig.Proxy)+testkit.Count(rig.Proxy, zktest.Is(zktest.OpChildren)), "each node is listed once")
	assert.Less(t, testkit.Count(rig.Proxy, zktest.Is(zktest.OpChildren, zktest.OpMultiRead)), 20)
	assert.Equal(t, 2, testkit.Count(rig.Proxy, zktest.Is(zktest.OpDelete, zktest.OpMulti)), "the root alone, and then all")
}

func TestMulti(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))

	results, err := c.Multi(ctx,
		client.CreateOp("/a-", nil, client.WithMode(client.PersistentSequential)),
		client.CreateOp("/b", nil),
		client.SetOp("/b", []byte("x"), 0),
		client.CheckOp("/b", 1))
	require.NoError(t, err)
	assert.Equal(t, "/a-0000000000", results[0].Path)
	assert.EqualValues(t, 1, results[2].Stat.Version)

	for cause, op := range map[error]client.Op{
		client.ErrBadVersion:   client.CheckOp("/a-0000000000", 5),
		client.ErrInvalidPath:  client.DeleteOp("b", 0),
		client.ErrBadArguments: client.CreateOp("/c", nil, client.WithMode(client.Container)),
	} {
		_, err = c.Multi(ctx, client.DeleteOp("/b", 1), op, client.CreateOp("/c", nil))
		require.ErrorIs(t, err, cause)
		var failure *client.MultiError
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, 1, failure.Index)
	}
	assert.ElementsMatch(t, []string{"a-0000000000", "b"}, testkit.AwaitChildren(t, c, "/", 2))
}

func TestInvalidPathsAreRefusedUnsent(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	for path, cause := range map[string]string{
		"": "start with a slash", "a": "start with a slash", "/a/": "end with a slash",
		"/a//b": `segment ""`, "/a/../b": `segment ".."`, "/.": `segment "."`,
		"/a\x00": "U+0000", "/a\n": "U+000A", "/😀": "U+1F600", "/\xff": "U+FFFD", "/\ue000": "U+E000",
	} {
		_, _, err := rig.Client.Get(t.Context(), path)
		require.ErrorIs(t, err, client.ErrInvalidPath)
		require.ErrorContains(t, err, cause)
	}
	assert.Empty(t, rig.Proxy.Requests())
	for _, path := range []string{"/...", "/.a", "/a b", "/日本\ud7ff\uf900\uffef"} {
		assert.Equal(t, path, create(t, rig.Client, path))
	}
}

func TestRequestLimitIsExact(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	create(t, rig.Client, "/a")
	_, _, watch, err := rig.Client.ChildrenW(ctx, "/")
	require.NoError(t, err)

	_, root, _ := strings.Cut(rig.Connect, "/")
	largest := client.DefaultMaxRequestSize - 89 - len("/"+root+"/a")
	_, err = rig.Client.Set(ctx, "/a", make([]byte, largest+1), client.AnyVersion)
	require.ErrorIs(t, err, client.ErrTooLarge)
	half := client.SetOp("/a", make([]byte, largest/2), client.AnyVersion)
	_, err = rig.Client.Multi(ctx, half, half)
	require.ErrorIs(t, err, client.ErrTooLarge)
	_, err = rig.Client.Set(ctx, "/a", make([]byte, largest), client.AnyVersion)
	require.NoError(t, err)
	assert.Equal(t, largest, stat(t, rig.Client, "/a").DataLength)
	assert.False(t, watch.Fired(), "the connection is unharmed")
}

func TestCatchUpNeedsAQuorumAndNoNode(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	create(t, rig.Direct, "/hidden", client.WithNodeACL(client.WorldACL(client.PermAdmin)))
	for _, path := range []string{"/", "/missing", "/hidden"} {
		require.NoError(t, rig.Client.CatchUp(ctx, path))
	}
	require.ErrorIs(t, rig.Client.CatchUp(ctx, "relative"), client.ErrInvalidPath)
	assert.Equal(t, []zktest.Op{zktest.OpCheck, zktest.OpCheck, zktest.OpCheck}, testkit.Ops(rig.Proxy))
}
