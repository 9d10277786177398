//go:build peers

package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
)

// fillSession creates ephemeral nodes under /owned until the client refuses one.
func fillSession(ctx context.Context, t *testing.T, c *client.Client) {
	t.Helper()
	testkit.Create(t, c, "/owned")
	const nameSize, tooMany = 10_000, 150
	var err error
	for i := 0; i < tooMany && err == nil; i++ {
		path := fmt.Sprintf("/owned/%0*d", nameSize, i)
		if _, err = c.Create(ctx, path, nil, client.WithMode(client.Ephemeral)); err == nil {
			_, err = c.Multi(ctx, client.CreateOp(path+"-", nil, client.WithMode(client.EphemeralSequential)))
		}
	}
	require.ErrorIs(t, err, client.ErrTooLarge)
}

func TestFullSessionHasRoomAgainOnceItsNodesAreDeleted(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string][]client.Option{"3.6 and later": nil, "3.5": {testkit.OldServer}} {
		t.Run(name, func(t *testing.T) {
			ctx, rig := testkit.Context(t), testkit.NewRig(t, append(opts, client.WithSessionTimeout(10*time.Minute))...)
			_, _, watch, err := rig.Client.ExistsW(ctx, "/never")
			require.NoError(t, err)
			for _, deleter := range []*client.Client{rig.Client, rig.Direct} {
				fillSession(ctx, t, rig.Client)
				require.NoError(t, deleter.DeleteTree(ctx, "/owned"))
				testkit.Eventually(t, func(collect *assert.CollectT) {
					_, err := rig.Client.Create(ctx, "/"+strings.Repeat("x", 50_000), nil, client.WithMode(client.EphemeralSequential))
					assert.NoError(collect, err)
				})
			}
			assert.False(t, watch.Fired(), "the connection has lasted")
		})
	}
}
