package recipes_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/recipes"
)

func TestUntilChecksAgainThroughAnExpiry(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
	checked := make(chan struct{}, 10)
	waiter := testkit.Go(func() (any, error) {
		return nil, recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
			ready, _, watch, err := rig.Client.ExistsW(ctx, "/ready")
			checked <- struct{}{}
			if ready || err != nil {
				watch.Stop()
				return nil, err
			}
			return []*client.Watch{watch}, nil
		})
	})
	testkit.Receive(t, checked)
	rig.Proxy.Refuse()
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	rig.Proxy.Heal()
	testkit.Receive(t, checked)
	require.False(t, waiter.Returned())

	_, err := rig.Direct.Create(ctx, "/ready", nil)
	require.NoError(t, err)
	require.NoError(t, waiter.Err(t))
}

func TestUntilChecksAgainAfterAReadThatLeftNoWatch(t *testing.T) {
	t.Parallel()
	checks := 0
	require.NoError(t, recipes.Until(t.Context(), func(context.Context) ([]*client.Watch, error) {
		checks++
		if checks == 1 {
			return []*client.Watch{nil}, nil
		}
		return nil, nil
	}))
	require.Equal(t, 2, checks)
}
