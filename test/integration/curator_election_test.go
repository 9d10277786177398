//go:build peers

package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

func TestElectionBesideCurator(t *testing.T) {
	t.Parallel()
	java, c := startPeer(t, "testdata/ElectionPeer.java")
	ctx := testkit.Context(t)
	selector := []election.Option{election.WithSelectorLayout()}

	for _, layout := range []struct {
		path, id     string
		right, wrong []election.Option
	}{{"/latch", "", nil, selector}, {"/selector", "gö", selector, nil}} {
		path := layout.path
		e := election.New(c, path, layout.id, layout.right...)
		term, err := e.Campaign(ctx)
		require.NoError(t, err)
		java.Call(t, "join "+path)
		testkit.AwaitChildren(t, c, path, 2)
		require.Equal(t, "false", java.Call(t, "await "+path+" 200"))
		assert.Equal(t, "id="+layout.id, java.Call(t, "leader "+path))
		require.NoError(t, term.Release())
		require.Equal(t, "true", java.Call(t, "await "+path+" 60000"))

		assert.Equal(t, "java", testkit.Receive(t, e.Observe(ctx)).Leader)
		_, err = election.New(c, path, "", layout.wrong...).Campaign(ctx)
		require.ErrorIs(t, err, election.ErrIncompatible)
		testkit.AwaitChildren(t, c, path, 1)
		next := testkit.Go(func() (*election.Hold, error) { return e.Campaign(ctx) })
		testkit.AwaitChildren(t, c, path, 2)
		leader, err := e.Leader(ctx)
		require.NoError(t, err)
		assert.Equal(t, "java", leader)
		require.False(t, next.Returned())
		java.Call(t, "resign "+path)
		require.NoError(t, next.Value(t).Release())
	}
}

// Curator asks whether it still has a watch when it is done with a semaphore or a cache. A
// server that hung up on that would end its term.
func TestALeaderKeepsItsTermThroughOtherWorkBesideCurator(t *testing.T) {
	t.Parallel()
	java, c := startPeer(t, "testdata/ElectionPeer.java")
	testkit.Create(t, c, "/tree/branch/leaf")
	java.Call(t, "join /latch")
	require.Equal(t, "true", java.Call(t, "await /latch 60000"))

	assert.Equal(t, "returned", java.Call(t, "use-semaphore /pool"))
	assert.Equal(t, "3", java.Call(t, "use-cache /tree"))
	assert.Equal(t, "2", java.Call(t, "count /tree"))
	assert.Equal(t, "true", java.Call(t, "await /latch 0"))
}

func TestALostConnectionFailsATestBesideCurator(t *testing.T) {
	t.Parallel()
	recorder := new(errorRecorder)
	t.Run("cut", func(t *testing.T) {
		recorder.TB = t
		proxy := zktest.NewProxy(t, zktest.Chroot(t))
		java := curatortest.Start(recorder, proxy.ConnectString(), "testdata/ElectionPeer.java")
		java.Call(t, "join /latch")
		require.Equal(t, "true", java.Call(t, "await /latch 60000"))

		// Curator calls its listeners in no order, so only the latch's return shows that all have heard of the loss.
		proxy.Refuse()
		ctx := testkit.Context(t)
		for java.Call(t, "await /latch 0") == "true" {
			require.NoError(t, ctx.Err())
		}
		proxy.Heal()
		require.Equal(t, "true", java.Call(t, "await /latch 60000"))
	})
	assert.Contains(t, recorder.message, "lost its connection")
}

// An errorRecorder keeps an error that would fail its test.
type errorRecorder struct {
	testing.TB
	message string
}

func (r *errorRecorder) Errorf(format string, args ...any) { r.message = fmt.Sprintf(format, args...) }
