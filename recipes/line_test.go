package recipes_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

func TestLineWithKindsOfItsOwn(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	line := func(kind recipes.Kind) *recipes.Line {
		return recipes.NewLine(c, "/road", recipes.Rule{Takes: kind, Exclusive: []recipes.Kind{"truck-"}, Shared: []recipes.Kind{"car-"}})
	}
	cars, trucks := line("car-"), line("truck-")

	first, err := cars.Acquire(ctx)
	require.NoError(t, err)
	second, err := cars.TryAcquire(ctx)
	require.NoError(t, err)
	_, err = trucks.Acquire(first.Context())
	require.ErrorIs(t, err, recipes.ErrUpgrade)

	truck := testkit.Go(func() (*recipes.Hold, error) { return trucks.Acquire(ctx) })
	testkit.AwaitChildren(t, c, "/road", 3)
	_, err = cars.TryAcquire(ctx)
	require.ErrorIs(t, err, recipes.ErrHeld)
	contenders, err := cars.Contenders(ctx)
	require.NoError(t, err)
	require.Len(t, contenders, 3)
	assert.Equal(t, []bool{true, true, false}, []bool{contenders[0].Holds, contenders[1].Holds, contenders[2].Holds})

	require.NoError(t, second.Release())
	assert.False(t, truck.Returned())
	require.NoError(t, first.Release())
	inner, err := cars.Acquire(truck.Value(t).Context())
	require.NoError(t, err)
	assert.Equal(t, truck.Value(t).Token(), inner.Token())
}

func TestHoldOnANamedNode(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	session, err := rig.Client.Session(ctx)
	require.NoError(t, err)
	node, err := session.CreateNode(ctx, "/claim", nil)
	require.NoError(t, err)
	hold, err := recipes.NewHold(ctx, node)
	require.NoError(t, err)

	require.NoError(t, rig.Direct.DeleteTree(ctx, "/claim"))
	_, err = rig.Direct.Create(ctx, "/claim", nil)
	require.NoError(t, err)
	testkit.Receive(t, hold.Context().Done())
	err = hold.Run(ctx, func(context.Context) error { panic("ran without a hold") })
	require.ErrorIs(t, err, recipes.ErrLost)
	testkit.AwaitChildren(t, rig.Client, "/", 1)
}
