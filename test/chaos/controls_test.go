package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/zktest"
)

// A soundCluster is the shared server, which no fault may harm.
type soundCluster struct {
	tcp
	connect string
}

func (c soundCluster) ConnectString() string                 { return c.connect }
func (soundCluster) roles(context.Context) ([]server, error) { return nil, nil }

// soundPlan is for virtual time, in which a busy machine cannot upset it. It has gauges all the same.
func soundPlan(t *testing.T, w workload, waves ...wave) plan {
	t.Helper()
	return plan{
		cluster: newMemoryCluster(t), timeout: defaultTimeout,
		waves: waves, workloads: []workload{w}, out: t.Output(), evidence: t.TempDir(),
	}
}

func requireCaught(t *testing.T, p plan, view, showing string) {
	t.Helper()
	err := p.run(t.Context())
	require.ErrorIs(t, err, errIllegal)
	views, _ := filepath.Glob(filepath.Join(p.evidence, "*", view))
	require.Len(t, views, 1)
	assert.ErrorContains(t, err, views[0])
	html, err := os.ReadFile(views[0])
	require.NoError(t, err)
	assert.Contains(t, string(html), showing)
}

// The run ends at the violation, so the fault lasts no longer than it must.

func TestCatchesANaiveCounter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requireCaught(t, soundPlan(t, naiveCounterWorkload, wave{{kind: lostReplies, lasts: time.Hour}}), "naive-counter.html", "Add(")
	})
}

func TestSeesWhatIsLeftBehind(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := &run{operator: zktest.Connect(t, zktest.Chroot(t))}
	r.keep("/meant/to/stay")
	_, err := r.operator.Create(ctx, "/meant/to/stay", nil, client.WithParents())
	require.NoError(t, err)
	require.NoError(t, r.leftoverNodes(ctx))

	_, err = r.operator.Create(ctx, "/meant/orphan", nil, client.WithMode(client.Ephemeral))
	require.NoError(t, err)
	assert.EqualError(t, r.leftoverNodes(ctx), "/meant/orphan")
	assert.ErrorContains(t, r.leftoverGoroutines(nil), "(*Supervisor).Start")
}

func TestSeesASuccessorUndone(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), zktest.Connect(t, zktest.Chroot(t))
	session, err := c.Session(ctx)
	require.NoError(t, err)
	for _, late := range lateCalls {
		path := "/" + late.name
		call, err := late.prepare(ctx, session, path)
		require.NoError(t, err)
		require.NoError(t, call())
		require.NoError(t, late.succeed(ctx, c, path))
		require.NoError(t, checkSuccessor(ctx, c, path))

		_, err = c.Set(ctx, path, []byte(oldData), client.AnyVersion)
		require.NoError(t, err)
		require.ErrorIs(t, checkSuccessor(ctx, c, path), errLateWrite)
		require.NoError(t, c.DeleteTree(ctx, path))
		require.ErrorIs(t, checkSuccessor(ctx, c, path), errLateWrite)
	}
}

func TestSeesASecondBadge(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), zktest.Connect(t, zktest.NewMemory(t).ConnectString())
	members := []*member{{Client: c}}
	require.NoError(t, wrongBadges(ctx, c, members))

	_, err := c.Create(ctx, badgeDir+"/second", nil, client.WithMode(client.Ephemeral))
	require.NoError(t, err)
	assert.EqualError(t, wrongBadges(ctx, c, members), "client 0 has 2")
}
