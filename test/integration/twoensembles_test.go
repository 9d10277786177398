//go:build peers

package integration

import (
	"context"
	"fmt"
	"net"
	"strings"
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

// A local session is known to one server only, and becomes an ordinary one with its first
// ephemeral node if the servers allow that.
func TestClientWorksWithLocalSessions(t *testing.T) {
	t.Parallel()
	for upgrading, want := range map[bool]error{true: nil, false: client.ErrUnsupported} {
		c := newCluster(t, zktest.WithConfig("localSessionsEnabled=true", fmt.Sprint("localSessionsUpgradingEnabled=", upgrading)))
		for _, server := range []*zktest.Server{c.leader, c.followers[0]} {
			local := zktest.Connect(t, server.Addr())
			testkit.Create(t, local, "/"+server.Addr()+"/node")
			_, err := lock.New(local, "/"+server.Addr()).Acquire(testkit.Context(t))
			assert.ErrorIs(t, err, want)
			_, err = lock.NewKeyed(local, "/"+server.Addr(), "key").Acquire(testkit.Context(t))
			assert.ErrorIs(t, err, want)
		}
		require.NoError(t, c.Close())
	}
}

// The new ensemble has the old names, other addresses, no data and lower zxids.
func TestEveryRecipeOnAnEnsembleRebuiltElsewhere(t *testing.T) {
	t.Parallel()
	old, rebuilt := newCluster(t), newCluster(t)
	var current atomic.Pointer[zktest.Ensemble]
	current.Store(old.Ensemble)
	resolve := func(ctx context.Context, network, name string) (net.Conn, error) {
		server := current.Load().Servers()[strings.Index("abc", name[:1])]
		return new(net.Dialer).DialContext(ctx, network, server.Addr())
	}
	c := zktest.Connect(t, "a.test,b.test,c.test/chroot", client.WithDialer(resolve), client.WithSessionTimeout(8*time.Second))

	checkEveryRecipeAcross(t, c, func() {
		current.Store(rebuilt.Ensemble)
		old.Close()
	})
}
