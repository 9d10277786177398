package recipes_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/again"
	"github.com/zkdocent/docent/internal/latest"
	"github.com/zkdocent/docent/internal/test/testkit"
)

func TestTrackReportsStatesOutagesAndErrors(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
	var last latest.Value[string]
	await := func(want string) {
		t.Helper()
		testkit.Eventually(t, func(collect *assert.CollectT) { assert.Contains(collect, last.Get(), want) })
	}
	read := func(ctx context.Context) ([]byte, *client.Watch, error) {
		data, _, watch, err := rig.Client.Patient().GetW(ctx, "/state")
		return data, watch, err
	}
	following := testkit.Go(func() (any, error) {
		report := func(data []byte, err error) { last.Set(fmt.Sprint(string(data), err)) }
		return nil, again.Tracker[[]byte]{Client: rig.Client, Read: read, Report: report}.Run(ctx)
	})
	await(client.ErrNoNode.Error())
	putNode(t, rig.Direct, "/state", "first")
	await("first")

	rig.Proxy.Refuse()
	await(client.ErrConnectionLost.Error())
	putNode(t, rig.Direct, "/state", "second")
	rig.Proxy.Heal()
	await("second")

	require.NoError(t, rig.Client.Close())
	require.ErrorIs(t, following.Err(t), client.ErrClosed)
}
