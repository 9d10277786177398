package integration

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// These are played on local servers, and again on containers.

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

// checkNoOverlap is G1. The holder knows only the server that harm strikes.
func checkNoOverlap(t *testing.T, victim, bystander string, harm func()) {
	t.Helper()
	// On a busy machine, servers that have just started can take most of so short a lease over their
	// first writes. So clients with long sessions make those.
	waiter := zktest.Connect(t, bystander)
	require.NoError(t, acquire(t, waiter).Release())
	require.NoError(t, acquire(t, zktest.Connect(t, victim)).Release())

	hold := acquire(t, zktest.Connect(t, victim, client.WithSessionTimeout(4*time.Second)))
	successor := succeed(t, waiter, hold)
	require.NoError(t, hold.Err())

	harm()
	assert.True(t, successor.Value(t), "the lock was granted while the first hold stood")
	require.ErrorIs(t, hold.Err(), client.ErrLeaseLapsed)
}

// checkHoldOutlives is G2. The holder starts on the server that harm strikes,
// and must move to another of all.
func checkHoldOutlives(t *testing.T, all, victimAddr, bystander string, harm func()) {
	t.Helper()
	const timeout = 10 * time.Second
	var free atomic.Bool
	holder := zktest.Connect(t, all, client.WithSessionTimeout(timeout),
		client.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			if !free.Load() && address != victimAddr {
				return nil, errors.New("the victim comes first")
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}))
	free.Store(true)
	hold := acquire(t, holder)
	successor := succeed(t, zktest.Connect(t, bystander), hold)

	harm()
	time.Sleep(timeout) // by then the lease is all from another server
	_, err := holder.Multi(testkit.Context(t), hold.Guard(), client.CreateOp("/work", nil))
	require.NoError(t, err)
	require.NoError(t, hold.Err())
	require.False(t, successor.Returned())
	require.NoError(t, hold.Release())
	assert.True(t, successor.Value(t))
}
