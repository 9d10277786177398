package barrier_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

const inner = gate + "/db"

// requireLasting gives the gate's node a child to lose, as a container needs to
// be reaped, and requires that only Remove opens the barrier.
func requireLasting(t *testing.T, c *client.Client) {
	t.Helper()
	ctx, b := testkit.Context(t), barrier.New(c, gate)
	require.NoError(t, barrier.New(c, inner).Set(ctx))
	require.NoError(t, barrier.New(c, inner).Remove(ctx))
	testkit.AwaitReaping(t, c)
	closed, err := b.IsSet(ctx)
	require.NoError(t, err)
	require.True(t, closed)
	require.NoError(t, b.Remove(ctx))
	require.NoError(t, b.Wait(ctx))
}

func createContainer(t *testing.T, c *client.Client, data string) {
	t.Helper()
	_, err := c.Create(t.Context(), gate, []byte(data), client.WithMode(client.Container), client.WithParents())
	require.NoError(t, err)
}

func TestBarrierOnAContainerStaysClosedUntilRemove(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T, *client.Client){
		"parent of a barrier": func(t *testing.T, c *client.Client) { require.NoError(t, barrier.New(c, inner).Set(t.Context())) },
		"never used":          func(t *testing.T, c *client.Client) { createContainer(t, c, "") },
		"with data": func(t *testing.T, c *client.Client) {
			createContainer(t, c, "10.0.0.1")
			testkit.Create(t, c, inner)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			prepare(t, rig.Direct)
			waiter := start(ctx, barrier.New(rig.Client, gate).Wait)
			awaitWatch(t, rig)
			b := barrier.New(rig.Direct, gate)
			require.NoError(t, b.Set(ctx))
			_, once, err := rig.Direct.Exists(ctx, gate)
			require.NoError(t, err)
			require.NoError(t, b.Set(ctx))
			_, twice, err := rig.Direct.Exists(ctx, gate)
			require.NoError(t, err)
			assert.Equal(t, once, twice)
			assert.False(t, waiter.Returned())
			requireLasting(t, rig.Direct)
			require.NoError(t, waiter.Err(t))
		})
	}
}

func TestRemoveThatAChildRefusesLeavesTheBarrierSet(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	require.NoError(t, barrier.New(c, inner).Set(ctx))
	require.NoError(t, barrier.New(c, gate).Set(ctx))
	require.ErrorIs(t, barrier.New(c, gate).Remove(ctx), client.ErrNotEmpty)
	requireLasting(t, c)
}

func TestSetLooksAgainWhenAContainerComesOrGoes(t *testing.T) {
	t.Parallel()
	for name, comes := range map[string]bool{"comes": true, "goes": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			if !comes {
				require.NoError(t, barrier.New(rig.Direct, inner).Set(ctx))
			}
			stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpMulti))
			set := start(ctx, barrier.New(rig.Client, gate).Set)
			testkit.Receive(t, stalled)
			if comes {
				createContainer(t, rig.Direct, "")
			} else {
				require.NoError(t, barrier.New(rig.Direct, inner).Remove(ctx))
				testkit.AwaitReaping(t, rig.Direct)
			}
			resume()
			require.NoError(t, set.Err(t))
			requireLasting(t, rig.Direct)
		})
	}
}

func TestRemoveLooksAgainWhenSetAnchorsTheNode(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	createContainer(t, rig.Direct, "")
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpMulti))
	remove := start(ctx, barrier.New(rig.Client, gate).Remove)
	testkit.Receive(t, stalled)
	require.NoError(t, barrier.New(rig.Direct, gate).Set(ctx))
	resume()
	require.NoError(t, remove.Err(t))
	testkit.AwaitChildren(t, rig.Direct, "/job", 0)
}

// Curator's removeBarrier is a plain delete.
func TestOrdinaryBarrierGetsNoChild(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	b := barrier.New(c, gate)
	require.NoError(t, b.Set(ctx))
	require.NoError(t, barrier.New(c, inner).Set(ctx))
	require.NoError(t, b.Set(ctx))
	require.NoError(t, barrier.New(c, inner).Remove(ctx))
	require.NoError(t, c.Delete(ctx, gate, client.AnyVersion))

	_, err := c.Create(ctx, gate, []byte("10.0.0.1"), client.WithParents()) // as setBarrier does
	require.NoError(t, err)
	require.NoError(t, b.Set(ctx))
	require.NoError(t, c.Delete(ctx, gate, client.AnyVersion))
}
