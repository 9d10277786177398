//go:build zookeeper

package client_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func TestTLS(t *testing.T) {
	t.Parallel()
	server := zktest.NewEnsemble(t, 1, zktest.WithTLS())
	ctx := testkit.Context(t)
	address := server.ConnectString()
	_, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	create(t, zktest.Connect(t, "localhost:"+port, client.WithTLS(server.TLSConfig())), "/a")

	toServer := client.WithDialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	})
	_, err = client.Connect(ctx, "other.test", client.WithTLS(server.TLSConfig()), toServer, quiet)
	require.ErrorContains(t, err, "not other.test")
	_, err = client.Connect(ctx, address, client.WithTLS(nil), quiet)
	require.ErrorAs(t, err, new(*tls.CertificateVerificationError))

	anonymous := server.TLSConfig().Clone()
	anonymous.Certificates = nil
	_, err = client.Connect(ctx, address, client.WithTLS(anonymous), quiet)
	require.ErrorContains(t, err, "remote error: tls:") // Which alert the server sends depends on its version of Java.
	require.NoError(t, ctx.Err())
}

func TestEphemeralNodeOnALocalSessionNamesTheCause(t *testing.T) {
	t.Parallel()
	ensemble := zktest.NewEnsemble(t, 2, zktest.WithConfig("localSessionsEnabled=true"))
	_, err := zktest.Connect(t, ensemble.ConnectString()).Create(testkit.Context(t), "/a", nil, client.WithMode(client.Ephemeral))
	require.ErrorContains(t, err, "localSessionsUpgradingEnabled")
}

func TestRaisedRequestLimit(t *testing.T) {
	t.Parallel()
	server := zktest.NewEnsemble(t, 1, zktest.WithJavaProperty("jute.maxbuffer", "4000000"))
	c := zktest.Connect(t, server.ConnectString(), client.WithMaxRequestSize(4_000_000))
	_, err := c.Create(testkit.Context(t), "/big", make([]byte, 3_900_000))
	require.NoError(t, err)
	assert.Equal(t, 3_900_000, stat(t, c, "/big").DataLength)
}

func TestTimeoutIsTheGrantedOne(t *testing.T) {
	t.Parallel()
	server := zktest.NewEnsemble(t, 1, zktest.WithConfig("maxSessionTimeout=9000"))
	assert.Equal(t, 9*time.Second, session(t, zktest.Connect(t, server.ConnectString())).Timeout())
}

func TestRebuiltServerGetsANewSession(t *testing.T) {
	t.Parallel()
	ensemble := zktest.NewEnsemble(t, 1)
	ctx := testkit.Context(t)
	c := zktest.Connect(t, ensemble.ConnectString(), client.WithSessionTimeout(3*time.Second))
	writer := zktest.Connect(t, ensemble.ConnectString()) // a short session's write fails on a slow machine
	for range 10 {
		create(t, writer, "/", client.WithMode(client.PersistentSequential))
	}
	require.NoError(t, writer.Close())
	testkit.AwaitChildren(t, c, "/", 11)
	server := ensemble.Servers()[0]
	require.NoError(t, server.Kill())
	require.NoError(t, server.Wipe())
	require.NoError(t, server.Restart(ctx))
	names, _, err := c.Children(ctx, "/")
	require.NoError(t, err)
	assert.Equal(t, []string{"zookeeper"}, names)
}

func TestStoppedWatchesLeaveTheServer(t *testing.T) {
	t.Parallel()
	ensemble := zktest.NewEnsemble(t, 1)
	ctx := testkit.Context(t)
	c := zktest.Connect(t, ensemble.ConnectString())
	_, _, kept, err := c.GetW(ctx, "/")
	require.NoError(t, err)
	for i := range 200 {
		_, _, data, err := c.ExistsW(ctx, fmt.Sprintf("/never-%d", i))
		require.NoError(t, err)
		_, _, children, err := c.ChildrenW(ctx, "/")
		require.NoError(t, err)
		data.Stop()
		children.Stop()
	}
	testkit.Eventually(t, func(collect *assert.CollectT) {
		n, err := ensemble.Servers()[0].Watches(ctx)
		require.NoError(collect, err)
		assert.Equal(collect, 1, n)
	})
	assert.False(t, kept.Fired())
}
