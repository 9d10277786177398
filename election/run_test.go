package election_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

var errWork = errors.New("the work failed")

func neverLeads(t *testing.T) func(context.Context) error {
	return func(context.Context) error {
		t.Error("it was elected")
		return nil
	}
}

// A runner's function reports each term, and returns what the test sends it.
type runner struct {
	*testkit.Future[any]
	terms   chan context.Context
	results chan error
}

func run(ctx context.Context, e *election.Election) runner {
	r := runner{terms: make(chan context.Context, 10), results: make(chan error)}
	r.Future = testkit.Go(func() (any, error) {
		return nil, e.Run(ctx, func(ctx context.Context) error {
			r.terms <- ctx
			return <-r.results
		})
	})
	return r
}

func TestRunReturnsWithItsFunction(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	e := election.New(rig.Client, race, "a")
	// Another lock's loss is the function's own failure, and no end of the term.
	for _, result := range []error{nil, errWork, context.Canceled, election.ErrLost} {
		assert.Equal(t, result, e.Run(ctx, func(context.Context) error {
			assert.True(t, e.IsLeader())
			return result
		}))
		assert.False(t, e.IsLeader())
	}
	assert.Panics(t, func() { _ = e.Run(ctx, func(context.Context) error { panic("bug") }) })
	testkit.AwaitChildren(t, rig.Direct, race, 0)
}

func TestRunResignsOnlyAfterItsFunctionHasStopped(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	ctx, cancel := context.WithCancel(testkit.Context(t))
	r := run(ctx, election.New(rig.Client, race, "a"))
	term := testkit.Receive(t, r.terms)
	cancel()
	testkit.Receive(t, term.Done())
	next := campaign(t, election.New(rig.Direct, race, "b"))
	testkit.AwaitChildren(t, rig.Client, race, 2)
	assert.False(t, next.Returned())

	r.results <- errWork
	require.ErrorIs(t, r.Err(t), context.Canceled)
	require.ErrorIs(t, r.Err(t), errWork)
	next.Value(t)
}

func TestRunRejoinsAfterEachLossWhateverItsFunctionReturns(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
	e := election.New(rig.Client, race, "a")
	r := run(ctx, e)
	var token int64
	for i, result := range []error{nil, errWork, context.Canceled, nil} {
		term := testkit.Receive(t, r.terms)
		assert.Greater(t, e.HoldFrom(term).Token(), token)
		token = e.HoldFrom(term).Token()
		if i%2 == 0 {
			require.NoError(t, rig.Proxy.ExpireSessions(ctx))
		} else {
			require.NoError(t, rig.Direct.DeleteTree(ctx, race))
		}
		testkit.Receive(t, term.Done())
		require.ErrorIs(t, context.Cause(term), election.ErrLost)
		assert.False(t, e.IsLeader())
		testkit.AwaitState(t, rig.Client, client.Connected)
		assert.Empty(t, r.terms, "terms overlap")
		r.results <- result
	}
	testkit.Receive(t, r.terms)
	r.results <- nil
	require.NoError(t, r.Err(t))
}

func TestRunKeepsItsTermThroughBlips(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	r := run(ctx, election.New(rig.Client, race, "a"))
	term := testkit.Receive(t, r.terms)
	before := testkit.AwaitChildren(t, rig.Direct, race, 1)
	for range 3 {
		rig.Proxy.Cut()
		require.NoError(t, rig.Client.Sync(ctx, race))
	}
	require.NoError(t, term.Err())
	assert.Equal(t, before, testkit.AwaitChildren(t, rig.Direct, race, 1))
	r.results <- nil
	require.NoError(t, r.Err(t))
}

func TestRunStartsWhileZooKeeperIsDownAndLosesReplies(t *testing.T) {
	t.Parallel()
	ctx, proxy := testkit.Context(t), zktest.NewProxy(t, zktest.Chroot(t))
	proxy.Refuse()
	log := new(testkit.Log)
	c, err := client.New(proxy.ConnectString(), testkit.NoRetries, log.Option(0))
	require.NoError(t, err)
	defer c.Close()
	r := run(ctx, election.New(c, race, "a"))
	_, err = c.Session(ctx)
	require.ErrorIs(t, err, client.ErrConnectionLost, "a foreground call gives up")

	dropped := []<-chan struct{}{proxy.DropReply(zktest.Is(zktest.OpCreate)), proxy.DropReply(zktest.Is(zktest.OpCreate))}
	proxy.Heal()
	testkit.Receive(t, r.terms)
	for _, drop := range dropped {
		testkit.Receive(t, drop)
	}
	testkit.AwaitChildren(t, c, race, 1)
	r.results <- nil
	require.NoError(t, r.Err(t))
}

func TestRunReportsWhatWaitingCannotCure(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	testkit.Create(t, rig.Direct, "/shut", client.WithNodeACL(client.WorldACL(client.PermRead)))
	require.ErrorIs(t, election.New(rig.Client, "/shut", "a").Run(ctx, neverLeads(t)), client.ErrNoAuth)
	require.ErrorIs(t, election.New(rig.Client, "race/", "a").Run(ctx, neverLeads(t)), client.ErrInvalidPath)
	require.ErrorIs(t, election.New(rig.Client, race, string(make([]byte, 2<<20))).Run(ctx, neverLeads(t)), client.ErrTooLarge)

	leader := run(ctx, election.New(rig.Client, race, "a"))
	term := testkit.Receive(t, leader.terms)
	standby := run(ctx, election.New(rig.Client, race, "b"))
	testkit.AwaitChildren(t, rig.Direct, race, 2)
	require.NoError(t, rig.Client.Close())
	testkit.Receive(t, term.Done())
	leader.results <- nil
	require.ErrorIs(t, leader.Err(t), client.ErrClosed)
	require.ErrorIs(t, standby.Err(t), client.ErrClosed)
}
