//go:build zookeeper

package recipes_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

func TestMirrorOnAServerWithMultiReadAlone(t *testing.T) {
	t.Parallel()
	connect := zktest.NewEnsemble(t, 1, zktest.WithJavaProperty("zookeeper.watchManagerName",
		"org.apache.zookeeper.server.watch.WatchManagerOptimized")).ConnectString() + "/app"
	rig := &testkit.Rig{Proxy: zktest.NewProxy(t, connect), Direct: zktest.Connect(t, connect)}
	rig.Client = zktest.Connect(t, rig.Proxy.ConnectString())
	testScopes(t, rig)
	_, err := rig.Client.GetMany(t.Context(), "/a", "/b")
	require.NoError(t, err)
	assert.Equal(t, 1, testkit.Count(rig.Proxy, zktest.Is(zktest.OpMultiRead)))
}

func TestMirrorFollowsARebuiltServerAndLeavesNoWatches(t *testing.T) {
	t.Parallel()
	ensemble := zktest.NewEnsemble(t, 1)
	ctx := testkit.Context(t)
	server := ensemble.Servers()[0]
	c := zktest.Connect(t, ensemble.ConnectString(), client.WithSessionTimeout(2*time.Second))
	m := loadMirror(t, c, recipes.ScopeTree, "/d")
	for i := range 20 {
		putNode(t, c, "/d/a", strconv.Itoa(i))
	}
	awaitMirror(t, m, map[string]string{"/d": "", "/d/a": "19"})

	require.NoError(t, server.Kill())
	require.NoError(t, server.Wipe())
	require.NoError(t, server.Restart(ctx))
	putNode(t, zktest.Connect(t, ensemble.ConnectString()), "/d/a", "anew")
	awaitMirror(t, m, map[string]string{"/d": "", "/d/a": "anew"})

	m.Close()
	testkit.Eventually(t, func(c *assert.CollectT) {
		watches, err := server.Watches(ctx)
		require.NoError(c, err)
		assert.Zero(c, watches)
	})
}
