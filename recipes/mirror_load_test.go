package recipes_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

func TestMirrorCatchesUpInTheRoundTripOfItsFirstRead(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const oneWay = 50 * time.Millisecond
		server := zktest.NewMemory(t)
		c := server.Connect(t)
		putNode(t, c, "/a", "1")
		server.Delay(oneWay)
		server.Reset()
		began := time.Now()
		loadMirror(t, c, recipes.ScopeNode, "/a")
		assert.Equal(t, 2*oneWay, time.Since(began))
		assert.Equal(t, []zktest.Op{zktest.OpCheck, zktest.OpGet}, testkit.Ops(server.Proxy))
	})
}

func TestMirrorCatchesUpAgainIfThatIsLost(t *testing.T) {
	withEitherWatch(t, func(t *testing.T, rig *testkit.Rig) {
		putNode(t, rig.Direct, "/d/a", "1")
		for name, drop := range testkit.Drops {
			dropped := drop(rig.Proxy, zktest.Is(zktest.OpCheck))
			repeated, resume := rig.Proxy.Stall(zktest.Is(zktest.OpCheck))
			m, err := recipes.NewMirror(rig.Client, recipes.ScopeChildren, "/d")
			require.NoError(t, err)
			testkit.Receive(t, dropped)
			testkit.Receive(t, repeated)
			assert.Empty(t, m.Entries(), name)
			resume()
			awaitMirror(t, m, map[string]string{"/d": "", "/d/a": "1"})
			require.NoError(t, m.Close())
		}
	})
}

func TestMirrorWaitHeedsTheRetryPolicyInAnOutageDuringTheLoad(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		c := server.Connect(t, testkit.NoRetries)
		_, resume := server.Stall(zktest.Is(zktest.OpGet))
		defer resume()
		m, err := recipes.NewMirror(c, recipes.ScopeNode, "/a")
		require.NoError(t, err)
		defer m.Close()
		waiter := testkit.Go(func() (any, error) { return nil, m.Wait(t.Context()) })
		synctest.Wait()
		server.Refuse()
		require.ErrorIs(t, waiter.Err(t), client.ErrConnectionLost)
	})
}
