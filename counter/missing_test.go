package counter_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func failToSwap(t *testing.T, c *client.Client) {
	swapped, err := counter.New(c, hits).CompareAndSet(testkit.Context(t), 1, 2)
	require.NoError(t, err)
	assert.False(t, swapped)
}

func TestARefusalCreatesNothing(t *testing.T) {
	for name, refused := range map[string]func(*testing.T, *client.Client){
		"a comparison": failToSwap,
		"a swap for too much": func(t *testing.T, c *client.Client) {
			_, err := counter.New(c, hits, counter.WithInt32()).CompareAndSet(t.Context(), 0, math.MaxInt64)
			require.ErrorIs(t, err, counter.ErrOverflow)
		},
		"an overflow": func(t *testing.T, c *client.Client) {
			_, err := counter.New(c, hits, counter.WithInt32()).Add(t.Context(), math.MaxInt64)
			require.ErrorIs(t, err, counter.ErrOverflow)
		},
		"IDs of a deleted counter": func(t *testing.T, c *client.Client) {
			ids := counter.NewIDs(c, hits, 1)
			_, err := ids.Next(t.Context())
			require.NoError(t, err)
			require.NoError(t, c.DeleteTree(t.Context(), "/stats"))
			_, err = ids.Next(t.Context())
			require.ErrorIs(t, err, counter.ErrRewound)
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, rig, _ := setUp(t)
			refused(t, rig.Client)
			exists, _, err := rig.Client.Exists(ctx, "/stats")
			require.NoError(t, err)
			assert.False(t, exists)
		})
	}
}

func TestARefusalOutlastsALostConnection(t *testing.T) {
	for name, drop := range testkit.Drops {
		t.Run(name, func(t *testing.T) {
			_, rig, _ := setUp(t)
			dropped := drop(rig.Proxy, zktest.Is(zktest.OpCheck))
			failToSwap(t, rig.Client)
			testkit.Receive(t, dropped)
		})
	}
}

func TestAComparisonSeesACounterThatHasJustBeenCreated(t *testing.T) {
	ctx, rig, c := setUp(t)
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpCheck))
	swap := testkit.Go(func() (bool, error) { return c.CompareAndSet(ctx, 1, 2) })
	testkit.Receive(t, stalled)
	add(t, counter.New(rig.Direct, hits), 1)
	resume()
	assert.True(t, swap.Value(t))
	assert.EqualValues(t, 2, get(t, c))
}

func TestAWriteBesideARefusalCreatesTheCounter(t *testing.T) {
	ctx, rig, c := setUp(t)
	stalled, resume := rig.Proxy.Stall(zktest.AnyWrite)
	refused := testkit.Go(func() (bool, error) { return c.CompareAndSet(ctx, 1, 2) })
	testkit.Receive(t, stalled)
	accepted := testkit.Go(func() (bool, error) { return c.CompareAndSet(ctx, 0, 5) })
	awaitWaiting(t, c, 2)
	resume()
	assert.False(t, refused.Value(t))
	assert.True(t, accepted.Value(t))
	assert.EqualValues(t, 5, get(t, c))
}
