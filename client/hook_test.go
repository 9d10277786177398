package client_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/hold"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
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
		heard[e.Kind]++
		if e.Kind == client.HoldEnded {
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

func TestChangesInHoldsAreMergedAndNeverDropped(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	stuck, free := context.WithCancel(ctx)
	defer free()
	entered := make(chan struct{})
	changes := make(chan string, 8)
	c := zktest.Connect(t, zktest.Chroot(t), client.WithHook(func(_ context.Context, e client.Event) {
		switch e.Kind {
		case client.RunEnded:
			close(entered)
			<-stuck.Done()
		case client.HoldsChanged:
			changes <- fmt.Sprint(e.Name, " ", e.Change)
		}
	}))
	c.Report(ctx, client.Event{Kind: client.RunEnded})
	testkit.Receive(t, entered)
	for range 1 << 14 {
		c.Report(ctx, client.Event{Kind: client.WaitEnded})
	}
	lock.New(c.Named("idle"), "/idle")
	for _, key := range []string{"a", "b", "c"} {
		hold, err := lock.NewKeyed(c.Named("busy"), "/keys", key).Acquire(ctx)
		require.NoError(t, err)
		if key == "b" {
			require.NoError(t, hold.Release())
		}
	}

	free()
	assert.Equal(t, "idle 0", testkit.Receive(t, changes))
	assert.Equal(t, "busy 2", testkit.Receive(t, changes))
	require.NoError(t, c.Close())
	close(changes)
	var atClose []string
	for change := range changes {
		atClose = append(atClose, change)
	}
	assert.Contains(t, [][]string{{"busy -2"}, {"busy -1", "busy -1"}}, atClose)
}

func TestANamedViewIsTheSameClient(t *testing.T) {
	t.Parallel()
	var waits []string
	c := zktest.Connect(t, zktest.Chroot(t), client.WithHook(func(_ context.Context, e client.Event) {
		if e.Kind == client.WaitEnded {
			waits = append(waits, e.Name)
		}
	}))
	named := c.Named("first").Named("well")
	assert.Same(t, c, named.Named(""))
	assert.Same(t, c.Patient(), named.Patient().Named(""))
	patient := c.Patient().Named("well")
	assert.Same(t, patient, patient.Patient())

	require.NoError(t, lock.New(named.Patient(), "/lock").Do(testkit.Context(t), func(ctx context.Context) error {
		again, err := lock.New(c.Named("other"), "/lock").TryAcquire(ctx) // which re-enters
		require.NoError(t, err)
		return again.Release()
	}))
	require.NoError(t, named.Close())
	assert.Equal(t, client.Closed, c.State())
	assert.Equal(t, []string{"well"}, waits)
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
	c := zktest.Connect(t, zktest.Chroot(t)).Named("well")
	held, _ := zktest.NewHold(t)
	ctx := t.Context()
	assert.Zero(t, testing.AllocsPerRun(1000, func() {
		c.Report(ctx, client.Event{Kind: client.Retrying})
		stopwatch := hold.StartWait(c, client.RecipeMutex, "/lock")
		stopwatch.EndWait(ctx, nil)
		stopwatch.Follow((*hold.Hold)(held))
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
