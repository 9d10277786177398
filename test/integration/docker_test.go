//go:build docker

package integration

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/test/dockertest"
)

// These tests harm the one ensemble that there is, so they take turns.

type containerFault func(*dockertest.Server, context.Context) error

var containerFaults = []struct {
	name     string
	onLeader bool
	inflict  containerFault
	stalls   bool // the whole ensemble, for syncLimit ticks
}{
	{"killed follower", false, (*dockertest.Server).Kill, false},
	{"paused follower", false, (*dockertest.Server).Pause, false},
	{"disconnected follower", false, (*dockertest.Server).Disconnect, false},
	{"killed leader", true, (*dockertest.Server).Kill, false},
	{"paused leader", true, (*dockertest.Server).Pause, true},
	{"disconnected leader", true, (*dockertest.Server).Disconnect, true},
}

// A containerCluster is the sound ensemble and a fresh tree on it.
type containerCluster struct {
	*dockertest.Ensemble
	victim, bystander *dockertest.Server
	chroot            string
}

func newContainerCluster(t *testing.T, victimLeads bool) containerCluster {
	t.Helper()
	ctx := testkit.Context(t)
	ensemble, err := dockertest.Attach(ctx)
	require.NoError(t, err)
	followers, err := ensemble.Followers(ctx)
	require.NoError(t, err)
	c := containerCluster{Ensemble: ensemble, victim: followers[0], bystander: followers[1]}
	if victimLeads {
		c.victim, err = ensemble.Leader(ctx)
		require.NoError(t, err)
	}
	connect := zktest.Chroot(t)
	c.chroot = connect[strings.Index(connect, "/"):]
	return c
}

// harm inflicts a fault on the victim until the test ends.
func (c containerCluster) harm(t *testing.T, inflict containerFault) {
	t.Helper()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*testkit.Patience)
		defer cancel()
		assert.NoError(t, c.Heal(ctx))
	})
	require.NoError(t, inflict(c.victim, testkit.Context(t)))
}

// A server that is disconnected goes on answering for longer than the session timeout.
func TestDockerNoOverlapWhenTheHoldersServerFails(t *testing.T) {
	for _, fault := range containerFaults {
		t.Run(fault.name, func(t *testing.T) {
			c := newContainerCluster(t, fault.onLeader)
			checkNoOverlap(t, c.victim.Addr()+c.chroot, c.bystander.Addr()+c.chroot, func() { c.harm(t, fault.inflict) })
		})
	}
}

func TestDockerHoldOutlivesTheLossOfItsServer(t *testing.T) {
	for _, fault := range containerFaults {
		if fault.stalls {
			continue // for longer than the third of a session timeout that G2 covers
		}
		t.Run(fault.name, func(t *testing.T) {
			c := newContainerCluster(t, fault.onLeader)
			checkHoldOutlives(t, c.ConnectString()+c.chroot, c.victim.Addr(), c.bystander.Addr()+c.chroot, func() { c.harm(t, fault.inflict) })
		})
	}
}

// What makes a disconnection dangerous, and so worth the tests above.
func TestDockerDisconnectedServerServesStaleReads(t *testing.T) {
	ctx, c := testkit.Context(t), newContainerCluster(t, false)
	stranded := zktest.Connect(t, c.victim.Addr()+c.chroot)
	writer := zktest.Connect(t, c.bystander.Addr()+c.chroot)
	_, err := stranded.Create(ctx, "/before", nil)
	require.NoError(t, err)

	c.harm(t, (*dockertest.Server).Disconnect)
	_, err = writer.Create(ctx, "/after", nil)
	require.NoError(t, err)
	children, _, err := stranded.Children(ctx, "/")
	require.NoError(t, err)
	assert.Equal(t, []string{"before"}, children)

	require.NoError(t, c.Heal(ctx))
	testkit.AwaitChildren(t, stranded, "/", 2)
}

// G7.
func TestDockerWaiterCarriesOnAfterEveryContainerIsKilled(t *testing.T) {
	ctx, c := testkit.Context(t), newContainerCluster(t, true)
	short := client.WithSessionTimeout(4 * time.Second)
	hold := acquire(t, zktest.Connect(t, c.ConnectString()+c.chroot, short))
	waiter := zktest.Connect(t, c.ConnectString()+c.chroot, short)
	successor := succeed(t, waiter, hold)

	c.harm(t, (*dockertest.Server).Kill)
	for _, server := range c.Servers() {
		require.NoError(t, server.Kill(ctx))
	}
	testkit.AwaitState(t, waiter, client.Expired)
	require.NoError(t, c.Heal(ctx))
	assert.True(t, successor.Value(t))
}
