//go:build peers

package integration

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
)

func TestMutexBesideCurator(t *testing.T) {
	t.Parallel()
	java, c := startPeer(t, "testdata/MutexPeer.java")
	ctx := testkit.Context(t)
	m := lock.New(c, "/lock")

	hold, err := m.Acquire(ctx)
	require.NoError(t, err)
	require.Equal(t, "false", java.Call(t, "acquire 200"))
	testkit.AwaitChildren(t, c, "/lock", 1)
	java.Send(t, "acquire 60000")
	testkit.AwaitChildren(t, c, "/lock", 2)
	require.NoError(t, hold.Release())
	require.Equal(t, "true", java.Receive(t))

	_, err = m.TryAcquire(ctx)
	require.ErrorIs(t, err, lock.ErrHeld)
	waiter := testkit.Go(func() (*lock.Hold, error) { return m.Acquire(ctx) })
	testkit.AwaitChildren(t, c, "/lock", 2)
	contenders, err := m.Contenders(ctx)
	require.NoError(t, err)
	assert.Equal(t, contenders[0].Path+" "+contenders[1].Path, java.Call(t, "participants"))
	_, err = netip.ParseAddr(contenders[0].Host)
	require.NoError(t, err)

	require.False(t, waiter.Returned())
	java.Call(t, "release")
	assert.Greater(t, waiter.Value(t).Token(), contenders[0].Token)
}
