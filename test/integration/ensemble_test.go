//go:build peers

package integration

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/recipes"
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
	ensemble := zktest.NewEnsemble(t, 3, opts...)
	ctx := testkit.Context(t)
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

// A leader that is cut off goes on answering reads and syncs from its old state.
func TestNoOldAnswerFromALeaderThatIsCutOff(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), newCluster(t, zktest.WithConfig("syncLimit=300"))
	fresh := zktest.Connect(t, c.followers[0].Addr(), client.WithSessionTimeout(10*time.Minute))
	term, err := election.New(fresh, "/election", "old").Campaign(ctx)
	require.NoError(t, err)
	hold, err := lock.NewSemaphore(fresh, "/semaphore", 1).Acquire(ctx)
	require.NoError(t, err)
	questions := map[string]func(context.Context, *client.Client) (any, error){
		"Leader": func(ctx context.Context, c *client.Client) (any, error) {
			return election.New(c, "/election", "").Leader(ctx)
		},
		"Candidates": func(ctx context.Context, c *client.Client) (any, error) {
			return election.New(c, "/election", "").Candidates(ctx)
		},
		"Contenders": func(ctx context.Context, c *client.Client) (any, error) { return lock.Contenders(ctx, c, "/semaphore") },
		"TryAcquire": func(ctx context.Context, c *client.Client) (any, error) {
			return lock.NewSemaphore(c, "/semaphore", 1).TryAcquire(ctx)
		},
	}
	stale := make(map[string]*client.Client) // one each, as a client's reads wait behind its writes
	for name := range questions {
		stale[name] = zktest.Connect(t, c.leader.Addr(), client.WithSessionTimeout(10*time.Minute))
	}

	c.leader.Isolate(zktest.Both)
	for _, follower := range c.followers { // so that they give the leader up long before it notices
		require.NoError(t, follower.Kill())
	}
	for _, follower := range c.followers {
		require.NoError(t, follower.Restart(ctx))
	}
	require.NoError(t, errors.Join(term.Release(), hold.Release()))
	term, err = election.New(fresh, "/election", "new").Campaign(ctx)
	require.NoError(t, err)
	defer term.Release()

	for name, ask := range questions {
		require.NoError(t, stale[name].Sync(ctx, "/"), "the old leader still serves")
		answer, err := ask(testkit.Timeout(t, 300*time.Millisecond), stale[name])
		require.ErrorIs(t, err, context.DeadlineExceeded, "%s: %v", name, answer)
		require.NotErrorIs(t, err, lock.ErrHeld, name)
	}
	require.NoError(t, c.leader.Kill()) // or each client would wait for it to end its session
}

// With local sessions, the leader takes a write of an expired session for one of a
// session that only its follower knows.
func TestExpiredHolderCannotTouchTheNextHoldersNode(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	c := newCluster(t, zktest.WithConfig("syncLimit=300", "localSessionsEnabled=true", "localSessionsUpgradingEnabled=true"))
	sit := func(c *client.Client, seat string) *recipes.Hold {
		session, err := c.Session(ctx)
		require.NoError(t, err)
		node, err := session.CreateNode(ctx, seat, nil)
		require.NoError(t, err)
		hold, err := recipes.NewHold(ctx, node)
		require.NoError(t, err)
		return hold
	}
	next := zktest.Connect(t, c.leader.Addr())
	testkit.Create(t, next, "/seats")
	writer := zktest.Connect(t, c.followers[0].Addr(), client.WithSessionTimeout(5*time.Second))
	releaser := zktest.Connect(t, c.followers[0].Addr(), client.WithSessionTimeout(5*time.Second))
	written, released := sit(writer, "/seats/written"), sit(releaser, "/seats/released")
	defer written.Release()
	_, err := writer.Multi(ctx, written.Guard(), client.CreateOp("/early", nil))
	require.NoError(t, err)

	c.followers[0].Isolate(zktest.Both)
	write := testkit.Go(func() (any, error) { return writer.Multi(ctx, written.Guard(), client.CreateOp("/late", nil)) })
	require.NoError(t, released.Release())
	testkit.AwaitChildren(t, next, "/seats", 0)
	successors := []*recipes.Hold{sit(next, "/seats/written"), sit(next, "/seats/released")}
	c.followers[0].Rejoin()
	testkit.Create(t, zktest.Connect(t, c.followers[0].Addr()), "/behind") // what the follower had held back

	require.Error(t, write.Err(t))
	late, _, err := next.Exists(ctx, "/late")
	require.NoError(t, err)
	assert.False(t, late)
	for _, hold := range successors {
		assert.NoError(t, hold.Release())
	}
}

func TestRevokeDoesNotBelieveAServerThatLags(t *testing.T) {
	t.Parallel()
	c := newCluster(t, zktest.WithConfig("syncLimit=100"))
	ctx, current, lagging := testkit.Context(t), zktest.Connect(t, c.leader.Addr()), zktest.Connect(t, c.followers[0].Addr())
	c.followers[0].Isolate(zktest.Both)
	mutex := lock.New(current, "/l", lock.WithLabel("backup"))
	hold, err := mutex.Acquire(ctx)
	require.NoError(t, err)
	holders, err := mutex.Contenders(ctx)
	require.NoError(t, err)

	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	require.NotErrorIs(t, lock.RevokeContender(brief, lagging, holders[0].Path), client.ErrNoNode)

	c.followers[0].Rejoin()
	require.NoError(t, lock.RevokeContender(ctx, lagging, holders[0].Path))
	testkit.Receive(t, hold.Revoked())
	holders, err = mutex.Contenders(ctx)
	require.NoError(t, err)
	assert.Equal(t, "backup", holders[0].Label)
}

func TestErrorSaysWhatEachServerDidWhenThereIsNoQuorum(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	for _, server := range []*zktest.Server{c.leader, c.followers[0]} {
		require.NoError(t, server.Kill())
	}
	testkit.Eventually(t, func(collect *assert.CollectT) {
		_, err := client.Connect(testkit.Timeout(t, time.Second), c.ConnectString(), client.WithLogger(nil))
		require.ErrorIs(collect, err, client.ErrConnectionLost)
		assert.ErrorContains(collect, err, "a quorum seems to be missing")
		assert.ErrorContains(collect, err, c.followers[1].Addr()+": it hung up on the handshake")
		for _, dead := range []*zktest.Server{c.leader, c.followers[0]} {
			assert.ErrorContains(collect, err, dead.Addr()+": connect: connection refused")
		}
	})
}
