//go:build peers

package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/contrib/kerberos"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/sasl"
	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

// A realm is one way to require SASL, with what Go and Java need to log in as the same user.
type realm struct {
	app, stranger sasl.Mechanism
	identity      string // the app's
	java          []string
}

func jaasProperty(t *testing.T, module string) string {
	path := filepath.Join(t.TempDir(), "jaas.conf")
	require.NoError(t, os.WriteFile(path, []byte("Client { "+module+"; };"), 0o600))
	return "java.security.auth.login.config=" + path
}

func TestEveryRecipeUnderSASLWithAPassword(t *testing.T) {
	t.Parallel()
	checkRealm(t, realm{
		app: sasl.DigestMD5("app", "secret"), stranger: sasl.DigestMD5("stranger", "other"), identity: "app",
		java: []string{
			jaasProperty(t, `org.apache.zookeeper.server.auth.DigestLoginModule required username="app" password="secret"`),
			"zookeeper.fips-mode=false",
		},
	}, zktest.WithSASLUser("app", "secret"), zktest.WithSASLUser("stranger", "other"))
}

func TestEveryRecipeUnderKerberos(t *testing.T) {
	t.Parallel()
	kdc := zktest.NewKDC(t, "DOCENT.TEST")
	app, err := kdc.Keytab("app")
	require.NoError(t, err)
	stranger, err := kdc.Keytab("stranger")
	require.NoError(t, err)
	config := kerberos.WithConfig(kdc.Config())
	checkRealm(t, realm{
		app: kerberos.Keytab(app, "", config), stranger: kerberos.Keytab(stranger, "", config), identity: "app@DOCENT.TEST",
		java: []string{
			jaasProperty(t, `com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true principal="app" keyTab="`+app+`"`),
			"java.security.krb5.conf=" + kdc.Config(), "zookeeper.server.principal=zookeeper/127.0.0.1",
		},
	}, zktest.WithKerberos(kdc))
}

func checkRealm(t *testing.T, r realm, servers ...zktest.Option) {
	login, private := client.WithSASL(r.app), client.WithACL(client.SASLACL(client.PermAll, r.identity))

	t.Run("ensemble", func(t *testing.T) {
		ensemble := newCluster(t, append(servers, zktest.WithConfig("syncLimit=50"))...) // so that a busy machine keeps its quorum
		ctx, proxy := testkit.Context(t), zktest.NewProxy(t, ensemble.ConnectString())
		c := zktest.Connect(t, proxy.ConnectString(), login, private)
		checkEveryRecipeAcross(t, c, func() {
			// The identity belongs to the connection, so a session that moves must log in again.
			hold, before := acquire(t, c), proxy.Server()
			defer hold.Release()
			testkit.Eventually(t, func(collect *assert.CollectT) {
				proxy.Cut()
				require.NoError(collect, c.Sync(ctx, "/"))
				assert.NotEqual(collect, before, proxy.Server())
			})
			_, err := c.Multi(ctx, hold.Guard())
			require.NoError(t, err)
			require.NoError(t, proxy.ExpireSessions(ctx))
		})
		for name, use := range everyRecipe(zktest.Connect(t, ensemble.ConnectString(), client.WithSASL(r.stranger))) {
			require.ErrorIs(t, use(ctx), client.ErrNoAuth, name)
		}

		// Java can use the directory of this lock only under the same identity.
		testkit.Create(t, c, "/shared/lock")
		shared := proxy.Server() + "/shared"
		java := curatortest.Start(t, shared, "testdata/MutexPeer.java", r.java...)
		ctx, c = testkit.Context(t), zktest.Connect(t, shared, login, private)
		hold := acquire(t, c)
		require.Equal(t, "false", java.Call(t, "acquire 200"))
		require.NoError(t, hold.Release())
		require.Equal(t, "true", java.Call(t, "acquire 60000"))
		_, err := lock.New(c, "/lock").TryAcquire(ctx)
		require.ErrorIs(t, err, lock.ErrHeld)
	})

	t.Run("TLS", func(t *testing.T) {
		server := zktest.NewEnsemble(t, 1, append(servers, zktest.WithTLS())...)
		c := zktest.Connect(t, server.ConnectString(), client.WithTLS(server.TLSConfig()), login, private)
		for name, use := range everyRecipe(c) {
			require.NoError(t, use(testkit.Context(t)), name)
		}
		_, err := client.Connect(testkit.Context(t), server.ConnectString(), client.WithTLS(server.TLSConfig()), client.WithLogger(nil))
		require.ErrorContains(t, err, "WithSASL")
	})
}
