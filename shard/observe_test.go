package shard_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

func TestObserverFollowsTheOwnersThroughAnOutage(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	statuses := shard.Observe(testkit.Context(t), rig.Client, root)
	await := func(wanted func(shard.Status) bool) shard.Status {
		for status := range statuses {
			if wanted(status) {
				return status
			}
		}
		require.FailNow(t, "the channel has closed")
		return shard.Status{}
	}
	awaitEqual := func(want shard.Status) {
		await(func(s shard.Status) bool { return assert.ObjectsAreEqual(want, s) })
	}
	empty := testkit.Receive(t, statuses)
	assert.Zero(t, empty)
	assert.False(t, empty.Settled())
	_, owned := empty.Locate("a")
	assert.False(t, owned)

	f := newFleet(t, rig.Direct, 64)
	f.start(rig.Direct, "a")
	alone := f.settle("a")
	slices.Reverse(await(shard.Status.Settled).Shards) // a reader may do as it likes with its copy

	rig.Proxy.Refuse()
	stale := await(func(s shard.Status) bool { return s.Err != nil })
	require.ErrorIs(t, stale.Err, client.ErrConnectionLost)
	assert.Equal(t, alone.Shards, stale.Shards)
	assert.False(t, stale.Settled())
	f.start(rig.Direct, "b")
	both := f.settle("a", "b")
	rig.Proxy.Heal()
	awaitEqual(both)

	p, owned := both.Locate("customer-42")
	assert.True(t, owned)
	assert.Equal(t, both.Shards[53], p)
	assert.Zero(t, testkit.Count(rig.Proxy, zktest.AnyWrite))

	require.NoError(t, rig.Client.Close())
	var last shard.Status
	for last = range statuses {
		assert.Equal(t, both.Shards, last.Shards)
	}
	require.ErrorIs(t, last.Err, client.ErrClosed)
}

func TestReaderThatMayNotReadIsTold(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	rig := testkit.NewRig(t, client.WithDigestAuth("app", "secret"), client.WithACL(client.CreatorACL(client.PermAll)))
	f := newFleet(t, rig.Client, 1)
	f.start(rig.Client, "a")
	f.settle("a")
	_, err := shard.Read(ctx, rig.Direct, root)
	require.ErrorIs(t, err, client.ErrNoAuth)
	require.ErrorIs(t, testkit.Receive(t, shard.Observe(ctx, rig.Direct, root)).Err, client.ErrNoAuth)
}

func TestUnevenSharesAreNotSettled(t *testing.T) {
	t.Parallel()
	s := shard.Status{Workers: []string{"a"}, Shards: []shard.Placement{{Owner: "a", Assignee: "a"}, {Index: 1, Owner: "a", Assignee: "a"}}}
	assert.True(t, s.Settled())
	s.Workers = []string{"a", "b"}
	assert.False(t, s.Settled())
	s.Workers = []string{"b"}
	assert.False(t, s.Settled())
}
