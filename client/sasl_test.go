//go:build zookeeper

package client_test

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/sasl"
	"github.com/zkdocent/docent/zktest"
)

// A fickle mechanism logs in as ann, with a wrong password until its mistakes are used up.
type fickle struct {
	mistakes atomic.Int32
	closed   atomic.Bool
}

func mistaken(times int32) *fickle {
	f := new(fickle)
	f.mistakes.Store(times)
	return f
}

func (f *fickle) Open([]string, *slog.Logger) (sasl.Credentials, error) { return f, nil }
func (f *fickle) Close() error                                          { f.closed.Store(true); return nil }

func (f *fickle) Prepare(ctx context.Context, host string) (sasl.Login, error) {
	password := "secret"
	if f.mistakes.Add(-1) >= 0 {
		password = "wrong"
	}
	credentials, err := sasl.DigestMD5("ann", password).Open(nil, nil)
	if err != nil {
		return sasl.Login{}, err
	}
	return credentials.Prepare(ctx, host)
}

func login(user, password string) client.Option {
	return client.WithSASL(sasl.DigestMD5(user, password))
}

// sessionsOf returns the number of sessions that a server of the test's own has.
func sessionsOf(t *testing.T, server *zktest.Ensemble) (n int) {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.ConnectString())
	require.NoError(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte("dump"))
	require.NoError(t, err)
	var dump strings.Builder
	_, err = conn.(*net.TCPConn).WriteTo(&dump)
	require.NoError(t, err)
	_, err = fmt.Sscanf(dump.String(), "SessionTracker dump:\nSession Sets (%d)/(%d):", new(int), &n)
	require.NoError(t, err, dump.String())
	return n
}

func TestSASL(t *testing.T) {
	t.Parallel()
	longName := strings.Repeat("n", 1500)
	users := map[string]string{"ann": "secret", "zoë": "pässword", `"q\`: `пароль, "x"`, longName: "secret"}
	var opts []zktest.Option
	for user, password := range users {
		opts = append(opts, zktest.WithSASLUser(user, password))
	}
	server := zktest.NewEnsemble(t, 1, opts...)
	ctx := testkit.Context(t)
	address := server.ConnectString()

	t.Run("refused attempts share one session", func(t *testing.T) { // first, so that no other session comes or goes
		wrong := mistaken(math.MaxInt32)
		c, err := client.New(address, client.WithSASL(wrong), quiet)
		require.NoError(t, err)
		defer c.Close()
		require.ErrorIs(t, c.Sync(ctx, "/"), client.ErrAuthFailed)
		testkit.Eventually(t, func(collect *assert.CollectT) { assert.Greater(collect, math.MaxInt32-wrong.mistakes.Load(), int32(5)) })
		assert.Equal(t, 1, sessionsOf(t, server))
		require.NoError(t, c.Close())
		assert.True(t, wrong.closed.Load())
	})

	t.Run("a refused session that has expired is replaced", func(t *testing.T) {
		proxy, mechanism := zktest.NewProxy(t, address), mistaken(math.MaxInt32)
		c, err := client.New(proxy.ConnectString(), quiet, client.WithSASL(mechanism))
		require.NoError(t, err)
		defer c.Close()
		require.ErrorIs(t, c.Sync(ctx, "/"), client.ErrAuthFailed)
		require.NoError(t, proxy.ExpireSessions(ctx))
		mechanism.mistakes.Store(0)
		require.NoError(t, c.Patient().Sync(ctx, "/"))
	})

	t.Run("identities", func(t *testing.T) {
		for user, password := range users {
			identities, err := zktest.Connect(t, address, login(user, password)).WhoAmI(ctx)
			require.NoError(t, err)
			assert.Contains(t, identities, client.Identity{Scheme: "sasl", ID: user})
		}
	})

	t.Run("ACL", func(t *testing.T) {
		ann := zktest.Connect(t, address, login("ann", "secret"), client.WithDigestAuth("other", "x"))
		create(t, ann, "/ann", client.WithNodeACL(client.SASLACL(client.PermAll, "ann")))
		stat(t, ann, "/ann")
		_, _, err := zktest.Connect(t, address, login("zoë", "pässword")).Get(ctx, "/ann")
		require.ErrorIs(t, err, client.ErrNoAuth)
	})

	t.Run("refusals", func(t *testing.T) {
		var log testkit.Log
		for cause, option := range map[string]client.Option{
			"password may be wrong": login("ann", "hunter2"),
			"the user or":           login("nobody", "hunter2"),
			"WithSASL":              client.WithDigestAuth("ann", "hunter2"),
		} {
			_, err := client.Connect(ctx, address, option, log.Option(slog.LevelDebug))
			require.ErrorIs(t, err, client.ErrAuthFailed)
			require.ErrorContains(t, err, cause)
			require.NoError(t, ctx.Err())
			assert.NotContains(t, fmt.Sprintf("%+v %#[1]v %s", err, log.String()), "hunter2")
		}
	})

	t.Run("two refusals are not final", func(t *testing.T) {
		zktest.Connect(t, address, testkit.NoRetries, client.WithSASL(mistaken(2)))
	})

	t.Run("a cut in the login is no refusal", func(t *testing.T) {
		const opSASL = 102
		proxy := zktest.NewProxy(t, address)
		for range 4 {
			proxy.DropReply(zktest.Is(opSASL))
		}
		zktest.Connect(t, proxy.ConnectString(), login("ann", "secret"))
	})

	t.Run("a session that was given up is closed", func(t *testing.T) {
		proxy, mechanism := zktest.NewProxy(t, address), new(fickle)
		c := zktest.Connect(t, proxy.ConnectString(), client.WithSASL(mechanism), client.WithSessionTimeout(4*time.Second))
		first := session(t, c)
		// Each refused attempt renews the session on the server, which so outlives the client's patience.
		mechanism.mistakes.Store(math.MaxInt32)
		proxy.Cut()
		testkit.Eventually(t, func(collect *assert.CollectT) {
			assert.ErrorIs(collect, c.Sync(testkit.Timeout(t, 10*time.Millisecond), "/"), client.ErrAuthFailed)
		})
		testkit.Receive(t, first.Done())
		mechanism.mistakes.Store(0)
		testkit.Eventually(t, func(collect *assert.CollectT) {
			assert.Positive(collect, testkit.Count(proxy, zktest.Is(zktest.OpClose)))
		})
	})

	t.Run("the identity counts in a transaction's size", func(t *testing.T) {
		batch := make([]client.Op, 1000)
		for i := range batch {
			batch[i] = client.CreateOp(fmt.Sprint("/n", i), nil)
		}
		private := client.WithACL(client.CreatorACL(client.PermAll))
		_, err := zktest.Connect(t, address, private, login(longName, "secret")).Multi(ctx, batch...)
		require.ErrorIs(t, err, client.ErrTooLarge)
		_, err = zktest.Connect(t, address, private, login("ann", "secret")).Multi(ctx, batch...)
		require.NoError(t, err)
	})
}

// Both servers answer a login that has failed with the code of success.
func TestSASLSuccessWithoutProofIsAFailure(t *testing.T) {
	t.Parallel()
	lenient := zktest.NewEnsemble(t, 1, zktest.WithSASLUser("ann", "secret"),
		zktest.WithConfig("sessionRequireClientSASLAuth=false", "allowSaslFailedClients=true"))
	for server, cause := range map[string]string{lenient.ConnectString(): "did not prove", zktest.Chroot(t): "no JAAS file"} {
		_, err := client.Connect(testkit.Context(t), server, login("ann", "wrong"), quiet)
		require.ErrorIs(t, err, client.ErrAuthFailed)
		require.ErrorContains(t, err, cause)
	}
}

func TestBadSASLOptions(t *testing.T) {
	t.Parallel()
	for _, opts := range [][]client.Option{
		{client.WithSASL(nil)}, {login("", "secret")}, {login("ann", "\xff")}, {login("ann", "a"), login("bob", "b")},
	} {
		_, err := client.New(deadServer(t), opts...)
		require.ErrorIs(t, err, client.ErrBadArguments)
	}
}
