package client_test

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/owned"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

// badgesOf returns the paths of the nodes under /zookeeper that a session owns. The observer has no chroot.
func badgesOf(t *testing.T, observer *client.Client, owner int64) (paths []string) {
	t.Helper()
	require.NoError(t, observer.CatchUp(t.Context(), "/"))
	names, _, err := observer.Children(t.Context(), "/zookeeper")
	require.NoError(t, err)
	for _, name := range names {
		_, stat, err := observer.Exists(t.Context(), "/zookeeper/"+name)
		require.NoError(t, err)
		if stat.EphemeralOwner == owner {
			paths = append(paths, "/zookeeper/"+name)
		}
	}
	return paths
}

func TestClientKeepsOneBadge(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	servers, _, _ := strings.Cut(rig.Connect, "/")
	observer, s := zktest.Connect(t, servers), session(t, rig.Client)
	create(t, rig.Client, "/n")
	for name, fault := range map[string]func(badge string){
		"a cut":      func(string) { rig.Proxy.Cut() },
		"a deletion": func(badge string) { require.NoError(t, observer.Delete(t.Context(), badge, client.AnyVersion)) },
		"a change": func(badge string) {
			_, err := observer.Set(t.Context(), badge, nil, client.AnyVersion)
			require.NoError(t, err)
		},
		"lost set-ups": func(string) {
			rig.Proxy.DropReply(zktest.Is(zktest.OpAddWatch))
			rig.Proxy.DropReply(zktest.Is(zktest.OpSync))
			rig.Proxy.Cut()
		},
	} {
		badges := badgesOf(t, observer, s.ID())
		require.Len(t, badges, 1)
		fault(badges[0])
		before := stat(t, rig.Client, "/n").Version
		after, err := s.Set(t.Context(), "/n", nil, client.AnyVersion)
		require.NoError(t, err, name)
		assert.Equal(t, before+1, after.Version, name)
	}
	assert.Len(t, badgesOf(t, observer, s.ID()), 1)
	require.NoError(t, rig.Client.Close())
	assert.Empty(t, badgesOf(t, observer, s.ID()))
}

func TestNewSessionShutsOutTheWritesOfOneThatWasGivenUp(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		c := server.Connect(t)
		former := session(t, c)
		node, err := former.CreateNode(t.Context(), "/node", nil)
		require.NoError(t, err)
		require.NoError(t, (*owned.Node)(node).Secure(t.Context())) // so that the client does not close the session yet
		badge := badgesOf(t, c, former.ID())[0]
		before := stat(t, c, badge).Version

		server.Stop()
		<-former.Done()
		server.Start()
		assert.Greater(t, stat(t, c, badge).Version, before)
	})
}

// closeZooKeeperNode starts a server on which clients have only these permissions on /zookeeper.
func closeZooKeeperNode(t *testing.T, allowed client.Perm) (server *zktest.Memory, operator *client.Client) {
	server = zktest.NewMemory(t)
	operator = server.Connect(t)
	_, err := operator.SetACL(t.Context(), "/zookeeper", []client.ACL{client.WorldACL(allowed)}, client.AnyVersion)
	require.NoError(t, err)
	return server, operator
}

func TestClientWithoutABadgeWarnsOnce(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server, _ := closeZooKeeperNode(t, client.PermRead)
		proxy, log := server.NewProxy(t), new(testkit.Log)
		proxy.Connect(t, log.Option(slog.LevelWarn))
		for range 3 {
			proxy.Cut()
			time.Sleep(2 * time.Second)
		}
		assert.Equal(t, 1, strings.Count(log.String(), "under /zookeeper"))
	})
}

func TestSessionWithoutABadgeEndsOnlyIfAWriteCouldLandLate(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		allowed          client.Perm // on /zookeeper
		write, handshake bool        // which of them have no answer
		between          time.Duration
		sessionMustGoOn  bool
	}{
		"with a badge":       {client.PermAll, true, true, 0, true},
		"may not create":     {client.PermRead, true, true, 0, false},
		"may not delete":     {client.PermRead | client.PermCreate, true, true, 0, true},
		"only a lost write":  {client.PermRead, true, false, 0, true},
		"only a handshake":   {client.PermRead, false, true, 0, true},
		"in the next outage": {client.PermRead, true, true, 5 * time.Second, false},
		"an hour later":      {client.PermRead, true, true, time.Hour, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, operator := closeZooKeeperNode(t, test.allowed)
				proxy := server.NewProxy(t)
				c := proxy.Connect(t, client.WithSessionTimeout(time.Minute))
				s := session(t, c)
				node, err := s.CreateNode(t.Context(), "/node", nil)
				require.NoError(t, err)

				proxy.BlackHole(zktest.Both)
				if test.write {
					go func() { assert.NoError(t, c.DeleteTree(t.Context(), "/tree")) }()
					synctest.Wait()
				}
				proxy.Cut()
				if test.between > 0 {
					proxy.Heal()
					time.Sleep(test.between)
					proxy.BlackHole(zktest.Both)
					proxy.Cut()
				}
				if test.handshake {
					time.Sleep(20 * time.Second)
				}
				proxy.Heal()
				time.Sleep(10 * time.Second)

				exists, _, err := operator.Exists(t.Context(), node.Path())
				require.NoError(t, err)
				assert.Equal(t, test.sessionMustGoOn, exists)
				if test.sessionMustGoOn {
					assert.NoError(t, s.Err())
				} else {
					assert.ErrorIs(t, s.Err(), client.ErrSessionExpired)
					assert.ErrorContains(t, s.Err(), "under /zookeeper")
				}
				create(t, c, "/afterwards")
			})
		})
	}
}
