package client_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func walked(t *testing.T, c *client.Client, root string, opts ...client.WalkOption) (seen []string) {
	t.Helper()
	for entry, err := range c.Walk(t.Context(), root, opts...) {
		require.NoError(t, err)
		text := entry.Path + "=" + string(entry.Data)
		if errors.Is(entry.Err, client.ErrNoAuth) {
			text = entry.Path + " is hidden"
		}
		seen = append(seen, text)
	}
	return seen
}

func TestWalkYieldsParentsFirstAndSiblingsByName(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	for _, path := range []string{"/t/b/x", "/t/a/y/z", "/t/c/secret"} {
		require.NoError(t, c.Put(ctx, path, []byte("leaf"), client.WithParents()))
	}
	_, err := c.SetACL(ctx, "/t/c", []client.ACL{client.WorldACL(client.PermAll &^ client.PermRead)}, client.AnyVersion)
	require.NoError(t, err)

	assert.Equal(t, []string{"/t=", "/t/a=", "/t/b=", "/t/c is hidden", "/t/a/y=", "/t/b/x=leaf", "/t/a/y/z=leaf"}, walked(t, c, "/t"))
	assert.Equal(t, []string{"/t/b=", "/t/b/x="}, walked(t, c, "/t/b", client.WithoutData()))
	assert.Equal(t, []string{"/t=", "/t/a=", "/t/b=", "/t/c is hidden"}, walked(t, c, "/t", client.WithMaxDepth(1)))
	assert.Equal(t, []string{"/t="}, walked(t, c, "/t", client.WithMaxDepth(0), client.WithoutData()))
	assert.Equal(t, []string{"/=", "/t="}, walked(t, c, "/", client.WithMaxDepth(1)))

	require.ErrorIs(t, c.DeleteTree(ctx, "/t"), client.ErrNoAuth)
}

func TestWalkEndsWithOneError(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	for want, walk := range map[error]iter.Seq2[client.Entry, error]{
		client.ErrNoNode:         c.Walk(ctx, "/missing", client.WithMaxDepth(0), client.WithoutData()),
		client.ErrInvalidPath:    c.Walk(ctx, "relative"),
		client.ErrBadArguments:   c.Walk(ctx, "/", client.WithMaxDepth(-1)),
		context.DeadlineExceeded: c.Walk(testkit.Timeout(t, 0), "/"),
	} {
		yields := 0
		for _, err := range walk {
			require.ErrorIs(t, err, want)
			yields++
		}
		assert.Equal(t, 1, yields, want)
	}
}

func TestWalkReadsInBulkThroughACutAndSkipsWhatHasGone(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	const nodes = 3000
	ops := []client.Op{client.CreateOp("/t", nil)}
	for i := range nodes {
		ops = append(ops, client.CreateOp(fmt.Sprintf("/t/%04d", i), []byte("data")))
	}
	_, err := rig.Direct.Multi(ctx, ops...)
	require.NoError(t, err)

	dropped := rig.Proxy.DropReply(zktest.Is(zktest.OpMultiRead))
	seen := 0
	for entry, err := range rig.Client.Walk(ctx, "/t") {
		require.NoError(t, err)
		seen++
		if entry.Path == "/t" {
			require.NoError(t, rig.Direct.Delete(ctx, "/t/2999", client.AnyVersion))
		}
	}
	testkit.Receive(t, dropped)
	assert.Equal(t, nodes, seen)
	assert.Less(t, len(rig.Proxy.Requests()), nodes/10)

	rig.Proxy.Reset()
	for _, err := range rig.Client.Walk(ctx, "/t") {
		require.NoError(t, err)
		break
	}
	assert.Len(t, rig.Proxy.Requests(), 2, "a walk that is left reads no further")
}

func TestPutCreatesOrSets(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	c := rig.Client
	require.ErrorIs(t, c.Put(ctx, "/a/b", nil), client.ErrNoNode)
	for version, data := range []string{"first", "second"} {
		require.NoError(t, c.Put(ctx, "/a/b", []byte(data), client.WithParents()))
		stored, stat, err := c.Get(ctx, "/a/b")
		require.NoError(t, err)
		assert.Equal(t, data, string(stored))
		assert.EqualValues(t, version, stat.Version)
	}
	require.ErrorIs(t, c.Put(ctx, "/a/b", nil, client.WithMode(client.PersistentSequential)), client.ErrBadArguments)
	require.ErrorIs(t, c.Put(ctx, "/a/b", nil, client.WithTTL(0)), client.ErrBadArguments)

	rig.Proxy.DropReply(zktest.Is(zktest.OpSet))
	require.ErrorIs(t, c.Put(ctx, "/a/b", nil), client.ErrOutcomeUnknown)
}

func TestPutSetsANodeThatIsCreatedMeanwhile(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpCreate))
	put := testkit.Go(func() (any, error) { return nil, rig.Client.Put(ctx, "/a", []byte("mine")) })
	testkit.Receive(t, stalled)
	testkit.Create(t, rig.Direct, "/a")
	resume()
	put.Value(t)
	stored, _, err := rig.Direct.Get(ctx, "/a")
	require.NoError(t, err)
	assert.Equal(t, "mine", string(stored))
}
