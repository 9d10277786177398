package integration

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/lock"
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

// connectFirstTo returns a client that starts on server, and is then free to move.
func (c cluster) connectFirstTo(t *testing.T, server *zktest.Server, timeout time.Duration) *client.Client {
	t.Helper()
	var free atomic.Bool
	defer free.Store(true)
	return zktest.Connect(t, c.ConnectString(), client.WithSessionTimeout(timeout),
		client.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			if !free.Load() && address != server.Addr() {
				return nil, errors.New("not this one yet")
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}))
}

func acquire(t *testing.T, c *client.Client) *lock.Hold {
	t.Helper()
	hold, err := lock.New(c, "/lock").Acquire(testkit.Context(t))
	require.NoError(t, err)
	return hold
}

// succeed queues behind hold, and reports whether that had ended by its grant.
func succeed(t *testing.T, c *client.Client, hold *lock.Hold) *testkit.Future[bool] {
	t.Helper()
	ctx := testkit.Context(t)
	successor := testkit.Go(func() (bool, error) {
		next, err := lock.New(c, "/lock").Acquire(ctx)
		if err != nil {
			return false, err
		}
		ended := hold.Context().Err() != nil
		return ended, next.Release()
	})
	testkit.AwaitChildren(t, c, "/lock", 2)
	return successor
}

// The holder knows no other server, and its own goes on answering for longer
// than the session timeout. Only the lease can tell it in time.
func TestNoOverlapWhenTheHoldersServerIsCutOff(t *testing.T) {
	t.Parallel()
	for _, direction := range []zktest.Direction{zktest.Both, zktest.Outbound} {
		t.Run("follower "+direction.String(), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, zktest.WithConfig("syncLimit=50"))
			hold := acquire(t, zktest.Connect(t, c.followers[0].Addr(), client.WithSessionTimeout(4*time.Second)))
			successor := succeed(t, zktest.Connect(t, c.leader.Addr()), hold)
			require.NoError(t, hold.Err())
			c.followers[0].Isolate(direction)
			assert.True(t, successor.Value(t))
			require.ErrorIs(t, hold.Err(), client.ErrLeaseLapsed)
		})
	}
	t.Run("leader", func(t *testing.T) {
		t.Parallel()
		c := newCluster(t, zktest.WithConfig("syncLimit=25"))
		hold := acquire(t, zktest.Connect(t, c.leader.Addr(), client.WithSessionTimeout(4*time.Second)))
		successor := succeed(t, zktest.Connect(t, c.followers[0].Addr()), hold)
		require.NoError(t, hold.Err())
		c.leader.Isolate(zktest.Both)
		assert.True(t, successor.Value(t))
		require.ErrorIs(t, hold.Err(), client.ErrLeaseLapsed)
	})
}

func TestHoldOutlivesTheLossOfItsServer(t *testing.T) {
	t.Parallel()
	const timeout = 10 * time.Second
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
			holder := c.connectFirstTo(t, victim, timeout)
			hold := acquire(t, holder)
			successor := succeed(t, zktest.Connect(t, c.followers[1].Addr()), hold)

			require.NoError(t, fault.inflict(victim))
			time.Sleep(timeout) // by then the lease is all from another server
			_, err := holder.Multi(testkit.Context(t), hold.Guard(), client.CreateOp("/work", nil))
			require.NoError(t, err)
			require.False(t, successor.Returned())
			require.NoError(t, hold.Release())
			assert.True(t, successor.Value(t))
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
