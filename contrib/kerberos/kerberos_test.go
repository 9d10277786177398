//go:build peers

package kerberos_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/contrib/kerberos"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/sasl"
	"github.com/zkdocent/docent/zktest"
)

var quiet = client.WithLogger(nil)

func keytabOf(t *testing.T, kdc *zktest.KDC, principal string) string {
	t.Helper()
	path, err := kdc.Keytab(principal)
	require.NoError(t, err)
	return path
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// start returns a client that may have no session yet.
func start(t *testing.T, connect string, mechanism sasl.Mechanism, opts ...client.Option) *client.Client {
	c, err := client.New(connect, append([]client.Option{client.WithSASL(mechanism), quiet}, opts...)...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func requireIdentity(t *testing.T, c *client.Client, want string) {
	t.Helper()
	identities, err := c.Patient().WhoAmI(testkit.Context(t))
	require.NoError(t, err)
	require.Contains(t, identities, client.Identity{Scheme: "sasl", ID: want})
}

// awaitExpiry waits until tickets that were issued before the call have expired.
func awaitExpiry(lifetime time.Duration) { time.Sleep(lifetime + time.Second) }

func TestKerberos(t *testing.T) {
	t.Parallel()
	kdc := zktest.NewKDC(t, "A.TEST")
	address := zktest.NewEnsemble(t, 1, zktest.WithKerberos(kdc)).ConnectString()
	require.NoError(t, kdc.Admin("modify_principal", "-requires_preauth", "zookeeper/127.0.0.1")) // or it would of its clients
	config := kerberos.WithConfig(kdc.Config())
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}

	run("keytab", func(t *testing.T) {
		keytab := keytabOf(t, kdc, "app/host")
		for _, principal := range []string{"", "app/host", "app/host@A.TEST"} {
			requireIdentity(t, start(t, address, kerberos.Keytab(keytab, principal, config)), "app/host@A.TEST")
		}
	})

	run("each kind of key, without preauthentication", func(t *testing.T) {
		for _, kind := range []string{"aes128-cts-hmac-sha1-96", "aes128-cts-hmac-sha256-128", "aes256-cts-hmac-sha384-192"} {
			keytab := filepath.Join(t.TempDir(), "keytab")
			require.NoError(t, kdc.Admin("add_principal", "-randkey", "-requires_preauth", kind))
			require.NoError(t, kdc.Admin("ktadd", "-k", keytab, "-e", kind+":normal", kind))
			requireIdentity(t, start(t, address, kerberos.Keytab(keytab, "", config)), kind+"@A.TEST")
		}
	})

	run("service principal given outright", func(t *testing.T) {
		_, port, err := net.SplitHostPort(address)
		require.NoError(t, err)
		mechanism := kerberos.Keytab(keytabOf(t, kdc, "app"), "", config, kerberos.WithServicePrincipal("zookeeper/127.0.0.1@A.TEST"))
		requireIdentity(t, start(t, "localhost:"+port, mechanism), "app@A.TEST")
	})

	run("client of a trusted realm", func(t *testing.T) {
		other := zktest.NewKDC(t, "B.TEST")
		for _, k := range []*zktest.KDC{kdc, other} {
			require.NoError(t, k.Admin("add_principal", "-pw", "shared", "krbtgt/A.TEST@B.TEST"))
		}
		both := write(t, fmt.Sprintf("include %s\ninclude %s\n[domain_realm]\n127.0.0.1 = A.TEST\n", other.Config(), kdc.Config()))
		requireIdentity(t, start(t, address, kerberos.Keytab(keytabOf(t, other, "guest"), "", kerberos.WithConfig(both))), "guest@B.TEST")
	})

	run("a later kinit", func(t *testing.T) {
		const lifetime = 4 * time.Second
		cache, proxy := filepath.Join(t.TempDir(), "cache"), zktest.NewProxy(t, address)
		c := start(t, proxy.ConnectString(), kerberos.CredentialCache(cache, config))
		require.ErrorContains(t, c.Sync(testkit.Context(t), "/"), "run kinit")
		require.NoError(t, kdc.Kinit("ann", cache, time.Hour))
		requireIdentity(t, c, "ann@A.TEST")

		var log testkit.Log
		require.NoError(t, kdc.Kinit("bob", cache, lifetime))
		c = start(t, proxy.ConnectString(), kerberos.CredentialCache("FILE:"+cache, config), log.Option(slog.LevelWarn))
		testkit.Eventually(t, func(collect *assert.CollectT) { assert.Contains(collect, log.String(), "run kinit") })
		require.NoError(t, kdc.Kinit("cy", cache, time.Hour))
		proxy.Cut()
		requireIdentity(t, c, "cy@A.TEST")
	})

	run("a rotated keytab", func(t *testing.T) {
		const lifetime = 4 * time.Second
		keytab, proxy := keytabOf(t, kdc, "rotated"), zktest.NewProxy(t, address)
		require.NoError(t, kdc.Admin("modify_principal", "-maxlife", lifetime.String(), "rotated"))
		c := start(t, proxy.ConnectString(), kerberos.Keytab(keytab, "", config))
		requireIdentity(t, c, "rotated@A.TEST")
		require.NoError(t, kdc.Admin("ktadd", "-k", keytab, "rotated"))
		awaitExpiry(lifetime)
		proxy.Cut()
		requireIdentity(t, c, "rotated@A.TEST")
	})

	run("a silent KDC is passed over", func(t *testing.T) {
		silent := zktest.NewKDC(t, "A.TEST")
		require.NoError(t, silent.Freeze())
		both := write(t, fmt.Sprintf("include %s\ninclude %s\n", silent.Config(), kdc.Config()))
		requireIdentity(t, start(t, address, kerberos.Keytab(keytabOf(t, kdc, "app"), "", kerberos.WithConfig(both))), "app@A.TEST")
	})

	run("errors name their causes", func(t *testing.T) {
		good, cache := keytabOf(t, kdc, "app"), filepath.Join(t.TempDir(), "cache")
		require.NoError(t, kdc.Kinit("app", cache, time.Hour))
		stale, several := write(t, read(t, keytabOf(t, kdc, "stale"))), write(t, read(t, good))
		require.NoError(t, kdc.Admin("ktadd", "-k", several, "stale"))
		deleted := keytabOf(t, kdc, "deleted")
		require.NoError(t, kdc.Admin("delete_principal", "-force", "deleted"))
		keytabOf(t, kdc, "zookeeper/other")

		for cause, mechanism := range map[string]sasl.Mechanism{
			"cannot read the keytab":           kerberos.Keytab(good+".missing", "", config),
			"not a regular file":               kerberos.Keytab(t.TempDir(), "", config),
			"is not a keytab, or is":           kerberos.Keytab(write(t, read(t, good)[:100]), "", config),
			"only for [app@A.TEST]":            kerberos.Keytab(good, "other", config),
			"several principals":               kerberos.Keytab(several, "", config),
			"keytab may be out of date":        kerberos.Keytab(stale, "", config),
			"no such client":                   kerberos.Keytab(deleted, "", config),
			"WithServicePrincipal":             kerberos.Keytab(good, "", config, kerberos.WithServicePrincipal("zk/_HOST")),
			"principal is not zookeeper/other": kerberos.Keytab(good, "", config, kerberos.WithServicePrincipal("zookeeper/other")),
			"lists no KDC of A.TEST":           kerberos.Keytab(good, "", kerberos.WithConfig(write(t, "[libdefaults]\ndns_lookup_kdc=no"))),
			"Kerberos configuration":           kerberos.Keytab(good, "", kerberos.WithConfig(good+".missing")),
			"is not a credential cache":        kerberos.CredentialCache(write(t, read(t, cache)[:200]), config),
			"set KRB5CCNAME":                   kerberos.CredentialCache("KEYRING:persistent:1000", config),
			"may use Kerberos":                 sasl.DigestMD5("app", "secret"),
		} {
			ctx := testkit.Context(t)
			_, err := client.Connect(ctx, address, client.WithSASL(mechanism), quiet)
			require.ErrorIs(t, err, client.ErrAuthFailed, cause)
			require.ErrorContains(t, err, cause)
			require.NoError(t, ctx.Err())
			assert.NotRegexp(t, `[^[:print:]]`, err.Error(), "it quotes a file")
		}
	})

	run("a server without SASL proves nothing", func(t *testing.T) {
		mechanism := kerberos.Keytab(keytabOf(t, kdc, "app"), "", config, kerberos.WithServicePrincipal("zookeeper/127.0.0.1"))
		_, err := client.Connect(testkit.Context(t), zktest.Chroot(t), client.WithSASL(mechanism), quiet)
		require.ErrorIs(t, err, client.ErrAuthFailed)
		require.ErrorContains(t, err, "did not prove")
	})
}

func TestKerberosTicketThatIsRefusedIsReplaced(t *testing.T) {
	t.Parallel()
	const service = "zookeeper/127.0.0.1"
	kdc := zktest.NewKDC(t, "A.TEST")
	ensemble := zktest.NewEnsemble(t, 1, zktest.WithKerberos(kdc))
	c := start(t, ensemble.ConnectString(), kerberos.Keytab(keytabOf(t, kdc, "app"), "", kerberos.WithConfig(kdc.Config())))
	requireIdentity(t, c, "app@A.TEST")

	// The server comes back with a new key alone, and so cannot read the ticket that the client has.
	// The KDC now also chooses another kind of session key.
	keytab := keytabOf(t, kdc, service)
	require.NoError(t, os.Remove(keytab))
	require.NoError(t, kdc.Admin("ktadd", "-k", keytab, service))
	require.NoError(t, kdc.Admin("set_string", service, "session_enctypes", "aes256-cts-hmac-sha384-192"))
	require.NoError(t, ensemble.Servers()[0].Restart(testkit.Context(t)))
	requireIdentity(t, c, "app@A.TEST")
}

func TestKerberosHoldMovesToAnotherServerWhileTheKDCIsSilent(t *testing.T) {
	t.Parallel()
	ctx, kdc := testkit.Context(t), zktest.NewKDC(t, "A.TEST")
	ensemble := zktest.NewEnsemble(t, 2, zktest.WithKerberos(kdc, "a.test", "b.test"))
	proxies := map[string]*zktest.Proxy{
		"a.test:2181": zktest.NewProxy(t, ensemble.Servers()[0].Addr()),
		"B.test:2181": zktest.NewProxy(t, ensemble.Servers()[1].Addr()),
	}
	dialer := client.WithDialer(func(ctx context.Context, network, name string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, proxies[name].ConnectString())
	})
	mechanism := kerberos.Keytab(keytabOf(t, kdc, "app"), "", kerberos.WithConfig(kdc.Config()))

	proxies["B.test:2181"].Refuse()
	c := zktest.Connect(t, "a.test,B.test", client.WithSASL(mechanism), dialer)
	hold, err := lock.New(c, "/lock").Acquire(ctx)
	require.NoError(t, err)
	defer hold.Release()
	require.NoError(t, kdc.Freeze())
	proxies["B.test:2181"].Heal()
	proxies["a.test:2181"].Refuse()

	requireIdentity(t, c, "app@A.TEST")
	_, err = c.Multi(ctx, hold.Guard())
	require.NoError(t, err)

	// A new client has no ticket, says whom it waits for, and connects when the KDC is back.
	late := start(t, "B.test", mechanism, dialer, client.WithSessionTimeout(3*time.Second))
	testkit.Eventually(t, func(collect *assert.CollectT) {
		err := late.Sync(testkit.Timeout(t, 50*time.Millisecond), "/")
		assert.ErrorContains(collect, err, "the KDC has not answered")
		assert.NotErrorIs(collect, err, client.ErrAuthFailed)
	})
	require.NoError(t, start(t, "B.test", mechanism, dialer).Close(), "closing interrupts a request to the KDC")
	require.NoError(t, kdc.Thaw())
	requireIdentity(t, late, "app@A.TEST")
}
