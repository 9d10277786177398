package election_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

const race = "/race"

func campaign(t *testing.T, e *election.Election) *testkit.Future[*election.Hold] {
	ctx := testkit.Context(t)
	return testkit.Go(func() (*election.Hold, error) { return e.Campaign(ctx) })
}

func TestLeadershipPassesInOrder(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	a, b := election.New(rig.Client, race, "å"), election.New(rig.Direct, race, "")
	_, err := a.Leader(ctx)
	require.ErrorIs(t, err, election.ErrNoLeader)
	testkit.Create(t, rig.Direct, race+"/0-foreign")
	_, err = a.Leader(ctx)
	require.ErrorIs(t, err, election.ErrNoLeader)

	first := campaign(t, a).Value(t)
	next := campaign(t, b)
	testkit.AwaitChildren(t, rig.Direct, race, 3)
	assert.True(t, a.IsLeader())
	assert.False(t, b.IsLeader())
	leader, err := b.Leader(ctx)
	require.NoError(t, err)
	assert.Equal(t, "å", leader)
	candidates, err := b.Candidates(ctx)
	require.NoError(t, err)

	inner, err := a.Campaign(first.Context())
	require.NoError(t, err)
	require.NoError(t, inner.Release())
	assert.True(t, a.IsLeader())

	require.NoError(t, first.Release())
	assert.False(t, a.IsLeader())
	second := next.Value(t)
	assert.True(t, b.IsLeader())
	assert.Equal(t, []election.Candidate{{ID: "å", Token: first.Token()}, {Token: second.Token()}}, candidates)
}

func TestLayoutsDoNotMix(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	latch, selector := election.New(c, race, "latch"), election.New(c, race, "selector", election.WithSelectorLayout())
	for _, pair := range [][2]*election.Election{{latch, selector}, {selector, latch}} {
		term := campaign(t, pair[0]).Value(t)
		require.ErrorIs(t, pair[1].Run(ctx, neverLeads(t)), election.ErrIncompatible)
		_, err := pair[1].Leader(ctx)
		require.ErrorIs(t, err, election.ErrIncompatible)
		require.NoError(t, term.Release())
		testkit.AwaitChildren(t, c, race, 0)
	}
}

func TestLeaderListsAgainIfTheLeaderResignsMeanwhile(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	first := campaign(t, election.New(rig.Direct, race, "a")).Value(t)
	next := campaign(t, election.New(rig.Direct, race, "b"))
	testkit.AwaitChildren(t, rig.Direct, race, 2)

	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpGet))
	leader := testkit.Go(func() (string, error) { return election.New(rig.Client, race, "").Leader(ctx) })
	testkit.Receive(t, stalled)
	require.NoError(t, first.Release())
	next.Value(t)
	resume()
	assert.Equal(t, "b", leader.Value(t))
}

func TestLeaderThatIsCutOffKnowsFirst(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, client.WithSessionTimeout(3*time.Second))
	e := election.New(rig.Client, race, "a")
	campaign(t, e).Value(t)
	rig.Proxy.BlackHole(zktest.Both)
	require.NoError(t, election.New(rig.Direct, race, "b").Run(ctx, func(context.Context) error {
		assert.False(t, e.IsLeader())
		return nil
	}))
}

func TestTryCampaign(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	a, b := election.New(c, race, "a"), election.New(c, race, "b")
	_, err := a.TryCampaign(ctx)
	require.NoError(t, err)
	_, err = b.TryCampaign(ctx)
	require.ErrorIs(t, err, election.ErrHeld)
	assert.Equal(t, []bool{true, false}, []bool{a.IsLeader(), b.IsLeader()})
	testkit.AwaitChildren(t, c, race, 1)
}
