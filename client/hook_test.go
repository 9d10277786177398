package client_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

func TestAStuckHookDelaysNothingAndMissesNothing(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	stuck, free := context.WithCancel(ctx)
	defer free()
	var states []client.State
	var ends []error
	rig := testkit.NewRig(t, client.WithHook(func(_ context.Context, e client.Event) {
		<-stuck.Done()
		switch e.Kind {
		case client.StateChanged:
			states = append(states, e.State)
		case client.HoldEnded:
			ends = append(ends, e.Err)
		}
	}))
	m := lock.New(rig.Client, "/lock")
	hold, err := m.Acquire(ctx)
	require.NoError(t, err)
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	testkit.Receive(t, hold.Context().Done())
	require.ErrorIs(t, hold.Release(), client.ErrLost)
	require.NoError(t, m.Do(ctx, func(context.Context) error { return nil }))

	free()
	require.NoError(t, rig.Client.Close())
	assert.Equal(t, []client.State{client.Connected, client.Suspended, client.Expired, client.Connected, client.Closed}, states)
	require.Len(t, ends, 2)
	assert.ErrorIs(t, ends[0], client.ErrSessionExpired)
	assert.NoError(t, ends[1])
}

func TestASlowHookCostsBoundedMemory(t *testing.T) {
	t.Parallel()
	const room, excess = 1 << 14, 7
	stuck, free := context.WithCancel(testkit.Context(t))
	defer free()
	entered := make(chan struct{}, 1)
	var log testkit.Log
	heard := make(map[client.EventKind]int)
	c := zktest.Connect(t, zktest.Chroot(t), log.Option(slog.LevelWarn), client.WithHook(func(_ context.Context, e client.Event) {
		if heard[e.Kind]++; e.Kind == client.HoldEnded {
			entered <- struct{}{}
			<-stuck.Done()
		}
	}))
	c.Report(t.Context(), client.Event{Kind: client.HoldEnded})
	testkit.Receive(t, entered)
	for range room + excess {
		c.Report(t.Context(), client.Event{Kind: client.WaitEnded})
	}
	closing := testkit.Go(func() (any, error) { return nil, c.Close() })
	testkit.AwaitState(t, c, client.Closed)
	assert.False(t, closing.Returned())

	free()
	require.NoError(t, closing.Err(t))
	assert.Equal(t, room, heard[client.WaitEnded])
	assert.Equal(t, 2, heard[client.StateChanged])
	assert.Contains(t, log.String(), "count=7")
}

func TestAHookGetsTheCallersValuesAlone(t *testing.T) {
	t.Parallel()
	type key struct{}
	contexts := make(chan context.Context, 1)
	c := zktest.Connect(t, zktest.Chroot(t), client.WithHook(func(ctx context.Context, e client.Event) {
		if e.Kind == client.WaitEnded {
			contexts <- ctx
		}
	}))
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "value"))
	cancel()
	_, err := lock.New(c, "/lock").Acquire(ctx)
	require.ErrorIs(t, err, context.Canceled)

	got := testkit.Receive(t, contexts)
	assert.Equal(t, "value", got.Value(key{}))
	assert.NoError(t, got.Err())
}

// Not parallel: it counts the whole process's allocations.
func TestReportingWithoutAHookAllocatesNothing(t *testing.T) {
	c := zktest.Connect(t, zktest.Chroot(t))
	hold, _ := zktest.NewHold(t)
	ctx := t.Context()
	assert.Zero(t, testing.AllocsPerRun(1000, func() {
		c.Report(ctx, client.Event{Kind: client.Retrying})
		stopwatch := recipes.StartWait(c, client.RecipeMutex, "/lock")
		stopwatch.EndWait(ctx, nil)
		stopwatch.Follow(hold)
	}))
}

func TestAHookThatPanicsIsLogged(t *testing.T) {
	t.Parallel()
	var log testkit.Log
	var states []client.State
	c := zktest.Connect(t, zktest.Chroot(t), log.Option(slog.LevelError),
		client.WithHook(func(context.Context, client.Event) { panic("broken gauge") }),
		client.WithHook(func(_ context.Context, e client.Event) { states = append(states, e.State) }))
	require.NoError(t, c.Close())
	assert.Contains(t, log.String(), "broken gauge")
	assert.Subset(t, states, []client.State{client.Connected, client.Closed})
}
