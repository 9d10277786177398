package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/owned"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

var quiet = client.WithLogger(nil)

// impostor listens, and hands each connection to serve.
func impostor(t *testing.T, serve func(net.Conn)) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func silent(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

// deadServer returns an address that refuses: its port is in use, not listening.
func deadServer(t *testing.T) string {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", impostor(t, silent))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

// refusal returns the words for a dial to a dead server, which differ by system and language.
func refusal(t *testing.T, dead string) string {
	_, err := new(net.Dialer).DialContext(t.Context(), "tcp", dead)
	var failure *net.OpError
	require.ErrorAs(t, err, &failure)
	return failure.Err.Error()
}

func TestDeadAndSilentServersArePassedOver(t *testing.T) {
	t.Parallel()
	connect := fmt.Sprintf("%s, %s, %s", deadServer(t), impostor(t, silent), zktest.Chroot(t))
	for range 3 { // the order is random
		c := zktest.Connect(t, connect, client.WithSessionTimeout(3*time.Second))
		assert.Equal(t, client.Connected, c.State())
	}
}

func TestConnectSaysWhyItTimedOut(t *testing.T) {
	t.Parallel()
	dead := deadServer(t)
	for server, cause := range map[string]string{
		dead:                           refusal(t, dead),
		impostor(t, silent):            "no answer",
		impostor(t, func(net.Conn) {}): "hung up on the handshake",
	} {
		_, err := client.Connect(testkit.Timeout(t, time.Second), server, quiet)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorContains(t, err, server)
		require.ErrorContains(t, err, cause)
	}
}

func TestPortThatIsNotZooKeeperFailsWithoutRetry(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	for _, server := range []string{
		web.Listener.Addr().String(),
		impostor(t, func(conn net.Conn) { _, _ = io.WriteString(conn, "SSH-2.0-OpenSSH\r\n"); silent(conn) }),
		impostor(t, func(conn net.Conn) { _, _ = io.Copy(conn, conn) }),
	} {
		ctx := testkit.Context(t)
		_, err := client.Connect(ctx, server, quiet)
		require.ErrorIs(t, err, client.ErrNotZooKeeper)
		require.NoError(t, ctx.Err())
	}
}

func TestBadOptions(t *testing.T) {
	t.Parallel()
	_, err := client.Connect(t.Context(), "a:b")
	require.ErrorIs(t, err, client.ErrInvalidConnectString)
	for cause, option := range map[string]client.Option{
		"session timeout": client.WithSessionTimeout(0),
		"request limit":   client.WithMaxRequestSize(-1),
		"at least one":    client.WithACL(),
		"no colon":        client.WithDigestAuth("user:secret", ""),
	} {
		_, err := client.New(deadServer(t), option)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestNamesAreResolvedAtEveryDial(t *testing.T) {
	t.Parallel()
	servers, root, _ := strings.Cut(zktest.Chroot(t), "/")
	old, moved := zktest.NewProxy(t, servers), zktest.NewProxy(t, servers)
	var current atomic.Pointer[zktest.Proxy]
	current.Store(old)
	c := zktest.Connect(t, "missing.test,zk.test/"+root, client.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != "zk.test:2181" {
			return nil, &net.DNSError{Name: address, IsNotFound: true}
		}
		first, _, _ := strings.Cut(current.Load().ConnectString(), ",")
		return new(net.Dialer).DialContext(ctx, network, first)
	}))
	before := session(t, c)
	current.Store(moved)
	old.Refuse()
	require.NoError(t, before.Sync(testkit.Context(t), "/"))
	assert.NotEmpty(t, moved.Requests())
}

func TestLimitedPolicyEndsACallButNotTheClient(t *testing.T) {
	t.Parallel()
	ctx := testkit.Context(t)
	dead := deadServer(t)
	_, err := client.Connect(ctx, dead, testkit.NoRetries, quiet)
	require.ErrorContains(t, err, refusal(t, dead))

	rig := testkit.NewRig(t, testkit.NoRetries)
	rig.Proxy.Refuse()
	testkit.AwaitState(t, rig.Client, client.Suspended)
	_, err = rig.Client.Create(ctx, "/a", nil)
	require.ErrorIs(t, err, client.ErrConnectionLost)
	require.NotErrorIs(t, err, client.ErrOutcomeUnknown)
	require.NoError(t, ctx.Err())
	rig.Proxy.Heal()
	testkit.AwaitState(t, rig.Client, client.Connected)
	create(t, rig.Client, "/a")
}

func TestDigestAuthAndACLsOutliveTheSession(t *testing.T) {
	t.Parallel()
	var log testkit.Log
	ctx := testkit.Context(t)
	rig := testkit.NewRig(t, log.Option(slog.LevelDebug),
		client.WithDigestAuth("ann", "secret"), client.WithACL(client.CreatorACL(client.PermAll)))
	create(t, rig.Client, "/private/a", client.WithParents())
	t.Cleanup(func() { assert.NoError(t, rig.Client.DeleteTree(context.Background(), "/private")) })

	_, _, err := rig.Direct.Get(ctx, "/private")
	require.ErrorIs(t, err, client.ErrNoAuth)
	_, err = rig.Direct.Create(ctx, "/private/b/c/d", nil, client.WithParents())
	require.ErrorIs(t, err, client.ErrNoAuth)
	require.ErrorContains(t, err, `/private/b"`)
	_, err = rig.Direct.Create(ctx, "/x", nil, client.WithNodeACL(client.CreatorACL(client.PermAll)))
	require.ErrorIs(t, err, client.ErrInvalidACL)

	first := session(t, rig.Client)
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	testkit.Receive(t, first.Done())
	acl, _, err := rig.Client.GetACL(ctx, "/private/a")
	require.NoError(t, err)
	assert.Equal(t, []client.ACL{client.DigestACL(client.PermAll, "ann", "secret")}, acl)

	_, err = rig.Client.SetACL(ctx, "/private/a", append(acl, client.WorldACL(client.PermRead)), 0)
	require.NoError(t, err)
	require.NoError(t, rig.Direct.Sync(ctx, "/"))
	stat(t, rig.Direct, "/private/a")
	testkit.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, log.String(), "session ended") })
	assert.NotContains(t, log.String()+fmt.Sprintf("%+v", rig.Client), "secret")
}

func TestQuietWhileAllIsWell(t *testing.T) {
	t.Parallel()
	var log testkit.Log
	c := zktest.Connect(t, zktest.Chroot(t), log.Option(slog.LevelInfo))
	node, err := session(t, c).CreateNode(t.Context(), "/a", nil)
	require.NoError(t, err)
	require.NoError(t, (*owned.Node)(node).Secure(t.Context()))
	require.NoError(t, c.Close())
	assert.Empty(t, log.String())
}

// A tunnel is a connection that refuses deadlines, as those of SSH do.
type tunnel struct{ net.Conn }

func (tunnel) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (tunnel) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (tunnel) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

func TestDialerWhoseConnectionsHaveNoDeadlines(t *testing.T) {
	t.Parallel()
	tunnelled := client.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return tunnel{conn}, err
	})
	create(t, zktest.Connect(t, zktest.Chroot(t), tunnelled), "/a")
	_, err := client.Connect(testkit.Timeout(t, 50*time.Millisecond), impostor(t, silent), tunnelled, quiet)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestHandshakeThatTimedOutIsNotTheCallersDeadline(t *testing.T) {
	t.Parallel()
	c, err := client.New(impostor(t, silent), client.WithSessionTimeout(time.Second), client.WithLogger(nil), testkit.NoRetries)
	require.NoError(t, err)
	defer c.Close()
	err = c.Sync(testkit.Context(t), "/")
	require.ErrorIs(t, err, client.ErrConnectionLost)
	require.ErrorContains(t, err, "no answer to the handshake")
	require.NotErrorIs(t, err, context.DeadlineExceeded)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err = c.Sync(ctx, "/")
	require.ErrorIs(t, err, context.Canceled)
	require.NotErrorIs(t, err, context.DeadlineExceeded)
}

func TestPatientViewIgnoresTheRetryLimit(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
	patient := rig.Client.Patient()
	assert.Same(t, patient, patient.Patient())
	assert.Same(t, patient, session(t, patient).Client())

	rig.Proxy.Refuse()
	testkit.AwaitState(t, rig.Client, client.Suspended)
	waiting := testkit.Go(func() (string, error) { return patient.Create(ctx, "/a", nil) })
	require.ErrorIs(t, rig.Client.Sync(ctx, "/"), client.ErrConnectionLost)
	rig.Proxy.Heal()
	assert.Equal(t, "/a", waiting.Value(t))
}
