//go:build peers

package integration

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

func TestOtherClientsTakeLocksOnTheServerInMemory(t *testing.T) {
	t.Parallel()
	for _, peer := range []struct{ source, try, release, got, refused string }{
		{"testdata/MutexPeer.java", "acquire 200", "release", "true", "false"},
		{"testdata/kazoo_peer.py", "try told", "release told", "True", "False"},
	} {
		server := zktest.NewMemory(t)
		other, m := curatortest.Start(t, server.ConnectString(), peer.source), lock.New(server.Connect(t), "/lock")
		require.Equal(t, peer.got, other.Call(t, peer.try))
		_, err := m.TryAcquire(testkit.Context(t))
		require.ErrorIs(t, err, lock.ErrHeld)
		other.Call(t, peer.release)

		hold, err := m.Acquire(testkit.Context(t))
		require.NoError(t, err)
		require.Equal(t, peer.refused, other.Call(t, peer.try))
		require.NoError(t, hold.Release())
	}
}
