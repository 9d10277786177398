package integration

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/zktest"
)

// A cluster is three servers whose roles are known.
type cluster struct {
	*zktest.Ensemble
	leader    *zktest.Server
	followers []*zktest.Server
}

// Many JVMs that start at once would starve the leases of the running tests.
var starting sync.Mutex

func newCluster(t *testing.T, opts ...zktest.Option) cluster {
	t.Helper()
	starting.Lock()
	defer starting.Unlock()
	ctx, ensemble := testkit.Context(t), zktest.NewEnsemble(t, 3, opts...)
	followers, err := ensemble.Followers(ctx)
	require.NoError(t, err)
	leader, err := ensemble.Leader(ctx)
	require.NoError(t, err)
	return cluster{ensemble, leader, followers}
}

// The holder knows no other server, and its own goes on answering for longer
// than the session timeout. Only the lease can tell it in time.
func TestNoOverlapWhenTheHoldersServerIsCutOff(t *testing.T) {
	t.Parallel()
	for _, direction := range []zktest.Direction{zktest.Both, zktest.Outbound} {
		t.Run("follower "+direction.String(), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, zktest.WithConfig("syncLimit=50"))
			checkNoOverlap(t, c.followers[0].Addr(), c.leader.Addr(), func() { c.followers[0].Isolate(direction) })
		})
	}
	t.Run("leader", func(t *testing.T) {
		t.Parallel()
		c := newCluster(t, zktest.WithConfig("syncLimit=25"))
		checkNoOverlap(t, c.leader.Addr(), c.followers[0].Addr(), func() { c.leader.Isolate(zktest.Both) })
	})
}

func TestHoldOutlivesTheLossOfItsServer(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct {
		onLeader bool
		inflict  func(*zktest.Server) error
	}{
		"frozen follower":  {false, (*zktest.Server).Freeze},
		"cut-off follower": {false, func(s *zktest.Server) error { s.Isolate(zktest.Both); return nil }},
		"killed leader":    {true, (*zktest.Server).Kill},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, zktest.WithConfig("syncLimit=100"))
			victim := c.followers[0]
			if fault.onLeader {
				victim = c.leader
			}
			checkHoldOutlives(t, c.ConnectString(), victim.Addr(), c.followers[1].Addr(), func() { require.NoError(t, fault.inflict(victim)) })
		})
	}
}

func TestWaiterCarriesOnAfterTheWholeEnsembleRestarts(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	holder := zktest.Connect(t, c.ConnectString(), client.WithSessionTimeout(3*time.Second))
	waiter := zktest.Connect(t, c.ConnectString(), client.WithSessionTimeout(3*time.Second))
	hold := acquire(t, holder)
	successor := succeed(t, waiter, hold)
	for _, server := range c.Servers() {
		require.NoError(t, server.Kill())
	}
	testkit.AwaitState(t, waiter, client.Expired)
	for _, server := range c.Servers() {
		require.NoError(t, server.Restart(testkit.Context(t)))
	}
	assert.True(t, successor.Value(t))
}
