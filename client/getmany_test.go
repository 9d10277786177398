package client_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func TestGetManyGivesWhatGetDoesOnAnyServer(t *testing.T) {
	t.Parallel()
	ctx, connect := testkit.Context(t), zktest.Chroot(t)
	c := zktest.Connect(t, connect)
	_, err := c.Create(ctx, "/data", []byte("data"), client.WithMode(client.Ephemeral))
	require.NoError(t, err)
	create(t, c, "/hidden", client.WithNodeACL(client.WorldACL(client.PermAdmin)))
	paths := slices.Repeat([]string{"/", "/data", "/hidden", "/missing", create(t, c, "/empty")}, 10)
	var want []client.Entry
	for _, path := range paths {
		data, stat, err := c.Get(ctx, path)
		want = append(want, client.Entry{Path: path, Data: data, Stat: stat, Err: err})
	}
	for _, reader := range []*client.Client{c, zktest.Connect(t, connect, testkit.OldServer)} {
		got, err := reader.GetMany(ctx, paths...)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestGetManySizesItsRequestsByTheNodes(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ size, nodes, mostRequests, mostInOne int }{
		{size: 200, nodes: 6400, mostRequests: 115, mostInOne: 64},
		{size: 10_000, nodes: 300, mostRequests: 60, mostInOne: 6},
		{size: 500_000, nodes: 20, mostRequests: 20, mostInOne: 2},
	} {
		t.Run(fmt.Sprint(test.size), func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			_, err := rig.Direct.Create(ctx, "/n", make([]byte, test.size))
			require.NoError(t, err)
			entries, err := rig.Client.GetMany(ctx, slices.Repeat([]string{"/n"}, test.nodes)...)
			require.NoError(t, err)
			require.Len(t, entries[test.nodes-1].Data, test.size)
			assert.Equal(t, test.nodes, testkit.Fetched(rig.Proxy))
			assert.LessOrEqual(t, len(rig.Proxy.Requests()), test.mostRequests)
			assert.Zero(t, testkit.Count(rig.Proxy, func(r zktest.Request) bool { return r.Reads > test.mostInOne }))
		})
	}
}

func TestGetManyReportsEachNode(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	paths := slices.Repeat([]string{"/missing", create(t, rig.Client, "/n")}, 600) // more than go out at once
	var gets atomic.Int64
	dropped := rig.Proxy.DropReply(func(r zktest.Request) bool { return r.Op == zktest.OpMultiRead && gets.Add(1) == 8 })

	entries, err := rig.Client.GetMany(testkit.Context(t), paths...)
	require.NoError(t, err)
	testkit.Receive(t, dropped)
	require.Len(t, entries, len(paths))
	for pair := range slices.Chunk(entries, 2) {
		require.ErrorIs(t, pair[0].Err, client.ErrNoNode)
		require.Equal(t, client.Entry{Path: "/n", Data: []byte{}, Stat: entries[1].Stat}, pair[1])
	}
	assert.Positive(t, entries[1].Stat.Czxid)
}

// A justEnded context ends between a reply and its reader's next look at Err.
type justEnded struct {
	context.Context
	ended atomic.Bool
}

func (c *justEnded) Err() error {
	if c.ended.Load() {
		return context.Canceled
	}
	return nil
}

func TestGetManyDoesNotFailWithOneNodesAnswer(t *testing.T) {
	t.Parallel()
	rig, ctx := testkit.NewRig(t), &justEnded{Context: context.Background()}
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpGet))
	read := testkit.Go(func() ([]client.Entry, error) { return rig.Client.GetMany(ctx, "/missing") })
	testkit.Receive(t, stalled)
	ctx.ended.Store(true)
	resume()
	require.ErrorIs(t, read.Value(t)[0].Err, client.ErrNoNode)
}

func TestChildrenMany(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	testkit.Create(t, c, "/a/b", client.WithParents())
	listings, err := c.ChildrenMany(t.Context(), "/a", "/missing", "/a/b")
	require.NoError(t, err)
	require.Len(t, listings, 3)
	assert.Equal(t, client.Listing{Path: "/a", Names: []string{"b"}}, listings[0])
	require.ErrorIs(t, listings[1].Err, client.ErrNoNode)
	require.NoError(t, listings[2].Err)
	assert.Empty(t, listings[2].Names)
}
