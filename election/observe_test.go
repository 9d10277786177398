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
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// await returns the next status whose error matches target, which may be nil.
func await(t *testing.T, statuses <-chan election.Status, target error) election.Status {
	t.Helper()
	for range 100 {
		if status := testkit.Receive(t, statuses); errors.Is(status.Err, target) {
			return status
		}
	}
	require.FailNow(t, "no status matched", "%v", target)
	return election.Status{}
}

func leading(id string, term *election.Hold) election.Status {
	return election.Status{HasLeader: true, Leader: id, Token: term.Token()}
}

func TestObserverFollowsTheLeaderAndNothingElse(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	observing, stop := context.WithCancel(ctx)
	statuses := election.New(rig.Client, race, "").Observe(observing)
	assert.Zero(t, testkit.Receive(t, statuses))
	first := campaign(t, election.New(rig.Direct, race, "a")).Value(t)
	assert.Equal(t, leading("a", first), testkit.Receive(t, statuses))

	woken := rig.Proxy.Notifications()
	next := campaign(t, election.New(rig.Direct, race, "a"))
	testkit.AwaitChildren(t, rig.Client, race, 2)
	assert.LessOrEqual(t, rig.Proxy.Notifications()-woken, 1, "only a watch from the vacancy may be left")
	woken = rig.Proxy.Notifications()
	impatient, giveUp := context.WithCancel(ctx)
	quitter := run(impatient, election.New(rig.Direct, race, "c"))
	testkit.AwaitChildren(t, rig.Client, race, 3)
	giveUp()
	require.ErrorIs(t, quitter.Err(t), context.Canceled)
	testkit.AwaitChildren(t, rig.Client, race, 2)
	assert.Equal(t, woken, rig.Proxy.Notifications())

	require.NoError(t, first.Release())
	assert.Equal(t, leading("a", next.Value(t)), testkit.Receive(t, statuses))
	require.NoError(t, next.Value(t).Release())
	assert.Zero(t, testkit.Receive(t, statuses))
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.AnyWrite))
	stop()
	_, open := <-statuses
	assert.False(t, open)
}

func TestObserverSaysWhenItIsStale(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
	first := campaign(t, election.New(rig.Direct, race, "a")).Value(t)
	statuses := election.New(rig.Client, race, "").Observe(ctx)
	assert.Equal(t, leading("a", first), testkit.Receive(t, statuses))

	rig.Proxy.Refuse()
	assert.Equal(t, "a", await(t, statuses, client.ErrConnectionLost).Leader)
	rig.Proxy.Heal()
	assert.Equal(t, leading("a", first), await(t, statuses, nil))

	rig.Proxy.Refuse()
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	require.NoError(t, first.Release())
	second := campaign(t, election.New(rig.Direct, race, "b")).Value(t)
	rig.Proxy.Heal()
	assert.Equal(t, leading("b", second), await(t, statuses, nil))

	require.NoError(t, rig.Client.Close())
	await(t, statuses, client.ErrClosed)
	_, open := <-statuses
	assert.False(t, open)
}

func TestObserverReportsErrorsAndRecovers(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	require.ErrorIs(t, testkit.Receive(t, election.New(c, "race", "").Observe(ctx)).Err, client.ErrInvalidPath)

	other := campaign(t, election.New(c, race, "a", election.WithSelectorLayout())).Value(t)
	statuses := election.New(c, race, "").Observe(ctx)
	require.ErrorIs(t, testkit.Receive(t, statuses).Err, election.ErrIncompatible)
	require.NoError(t, other.Release())
	assert.Zero(t, await(t, statuses, nil))
}

func TestRevocationIsNoID(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	term := campaign(t, election.New(rig.Direct, race, "a", election.WithSelectorLayout())).Value(t)
	e := election.New(rig.Client, race, "", election.WithSelectorLayout())
	statuses := e.Observe(ctx)
	assert.Equal(t, leading("a", term), testkit.Receive(t, statuses))
	asked, err := lock.Revoke(ctx, rig.Direct, race)
	require.NoError(t, err)
	testkit.Receive(t, term.Revoked())
	id, err := e.Leader(ctx)
	require.NoError(t, err)
	assert.Equal(t, "a", id, "Docent's request keeps the id")

	_, err = rig.Direct.Set(ctx, asked[0].Path, []byte("__REVOKE__"), client.AnyVersion) // as Curator asks
	require.NoError(t, err)
	_, err = e.Leader(ctx)
	require.ErrorContains(t, err, "overwritten its id")
	candidates, err := e.Candidates(ctx)
	require.NoError(t, err)
	assert.Equal(t, []election.Candidate{{Token: term.Token()}}, candidates)
	assert.Equal(t, leading("", term), testkit.Receive(t, e.Observe(ctx)))

	rig.Proxy.Refuse()
	await(t, statuses, client.ErrConnectionLost)
	rig.Proxy.Heal()
	assert.Equal(t, leading("a", term), await(t, statuses, nil), "an observer keeps the id that it knew")
}
