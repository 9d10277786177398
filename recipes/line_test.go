package recipes_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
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

func holdNamed(t *testing.T, c *client.Client, path string) *recipes.Hold {
	t.Helper()
	session, err := c.Session(testkit.Context(t))
	require.NoError(t, err)
	node, err := session.CreateNode(testkit.Context(t), path, nil)
	require.NoError(t, err)
	hold, err := recipes.NewHold(testkit.Context(t), node)
	require.NoError(t, err)
	t.Cleanup(func() { _ = hold.Release() })
	return hold
}

func TestGuardDoesNotPassForALaterNodeOfTheSameName(t *testing.T) {
	t.Parallel()
	for _, deleted := range []string{"/seats/12A", "/seats"} {
		for _, stallAt := range []zktest.Op{zktest.OpExists, zktest.OpMulti} {
			t.Run(deleted+" "+stallAt.String(), func(t *testing.T) {
				t.Parallel()
				ctx, rig := testkit.Context(t), testkit.NewRig(t)
				hold := holdNamed(t, rig.Client, "/seats/12A")
				stalled, resume := rig.Proxy.Stall(zktest.Is(stallAt, zktest.OpMulti))
				write := testkit.Go(func() (any, error) { return rig.Client.Multi(ctx, hold.Guard(), client.CreateOp("/late", nil)) })
				testkit.Receive(t, stalled)

				require.NoError(t, rig.Direct.DeleteTree(ctx, deleted))
				next := holdNamed(t, rig.Direct, "/seats/12A")
				_, err := rig.Direct.Multi(ctx, next.Guard(), client.CheckOp("/", client.AnyVersion))
				require.NoError(t, err)
				resume()
				require.ErrorIs(t, write.Err(t), recipes.ErrLost)
				testkit.AwaitChildren(t, rig.Direct, "/", 1)
			})
		}
	}
}

func TestGuardsOfNamedNodesPassWhileSiblingsComeAndGo(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	const writesEach = 20
	var writes []*testkit.Future[any]
	for i, c := range []*client.Client{rig.Client, rig.Direct} {
		hold := holdNamed(t, c, fmt.Sprint("/seats/", i))
		for range writesEach {
			writes = append(writes, testkit.Go(func() (any, error) {
				return c.Multi(ctx, client.CreateOp("/seats/note-", nil, client.WithMode(client.PersistentSequential)), hold.Guard())
			}))
		}
	}
	for _, write := range writes {
		write.Value(t)
	}
	testkit.AwaitChildren(t, rig.Direct, "/seats", 2+len(writes))
}

func TestFullSessionCanStillGuardAndReleaseItsHolds(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t), client.WithMaxRequestSize(4096), client.WithSessionTimeout(10*time.Minute))
	hold := holdNamed(t, c, "/seats/held")
	guard := func() error {
		_, err := c.Multi(ctx, hold.Guard())
		return err
	}
	require.NoError(t, guard())
	var err error
	for err == nil {
		_, err = c.Create(ctx, "/", nil, client.WithMode(client.EphemeralSequential))
	}
	require.ErrorIs(t, err, client.ErrTooLarge)
	require.NoError(t, guard())
	require.NoError(t, hold.Release())
}
