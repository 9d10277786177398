//go:build peers

package integration

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

// A lateWrite is a call whose first write a follower holds back while it is cut off.
type lateWrite struct {
	// call is made by the victim. It returns once the victim has moved to the leader.
	call func() error
	// then builds on the call's outcome.
	then func()
}

// lateWrites set their scene under dir. The other client is connected to the leader.
var lateWrites = map[string]func(t *testing.T, victim, other *client.Client, dir string) lateWrite{
	"publish": func(t *testing.T, victim, _ *client.Client, dir string) lateWrite {
		publish := func(text string) error { return configwatch.Publish(t.Context(), victim, dir+"/doc", []byte(text)) }
		require.NoError(t, publish("v1"))
		return lateWrite{
			call: func() error { return publish("v1") },
			then: func() { require.NoError(t, publish("v2")) },
		}
	},
	"delete tree": func(t *testing.T, victim, other *client.Client, dir string) lateWrite {
		testkit.Create(t, other, dir+"/tree")
		return lateWrite{
			call: func() error { return victim.DeleteTree(t.Context(), dir+"/tree") },
			then: func() { testkit.Create(t, other, dir+"/tree") },
		}
	},
	"release": func(t *testing.T, victim, other *client.Client, dir string) lateWrite {
		create := func(c *client.Client) (*client.Node, error) {
			session, err := c.Session(t.Context())
			require.NoError(t, err)
			return session.CreateNode(t.Context(), dir+"/node", nil)
		}
		node, err := create(victim)
		require.NoError(t, err)
		hold, err := recipes.NewHold(t.Context(), node)
		require.NoError(t, err)
		return lateWrite{call: hold.Release, then: func() {
			testkit.Eventually(t, func(collect *assert.CollectT) {
				_, err := create(other)
				assert.NoError(collect, err)
			})
		}}
	},
	"double barrier": func(t *testing.T, victim, other *client.Client, dir string) lateWrite {
		members := []*barrier.Double{barrier.NewDouble(victim, dir, 2), barrier.NewDouble(other, dir, 2)}
		return lateWrite{
			call: func() error {
				entered := testkit.Go(func() (struct{}, error) { return struct{}{}, members[1].Enter(t.Context()) })
				defer entered.Value(t)
				return members[0].Enter(t.Context())
			},
			then: func() {
				left := testkit.Go(func() (struct{}, error) { return struct{}{}, members[1].Leave(t.Context()) })
				require.NoError(t, members[0].Leave(t.Context()))
				left.Value(t)
			},
		}
	},
	"election": func(t *testing.T, victim, _ *client.Client, dir string) lateWrite {
		var term *recipes.Hold
		return lateWrite{
			call: func() (err error) {
				term, err = election.New(victim, dir, "victim").Campaign(t.Context())
				return err
			},
			then: func() { require.NoError(t, term.Release()) },
		}
	},
	"resent set": func(t *testing.T, victim, other *client.Client, dir string) lateWrite {
		set := func(c *client.Client, text string) error {
			_, err := c.Set(t.Context(), dir, []byte(text), client.AnyVersion)
			return err
		}
		return lateWrite{
			call: func() error {
				_, err := recipes.Resend(t.Context(), func() error { return set(victim, "old") })
				return err
			},
			then: func() { require.NoError(t, set(other, "new")) },
		}
	},
	"keyed lock": func(t *testing.T, victim, _ *client.Client, dir string) lateWrite {
		var hold *recipes.Hold
		return lateWrite{
			call: func() (err error) {
				hold, err = lock.NewKeyed(victim, dir, "key").Acquire(t.Context())
				return err
			},
			then: func() {
				require.NoError(t, hold.Release())
				require.NoError(t, victim.DeleteTree(t.Context(), dir+"/key"))
			},
		}
	},
}

// A route takes a client to a follower until that has had one more handshake from it, and
// then to the leader.
type route struct {
	follower *zktest.Proxy
	leader   string

	mu         sync.Mutex
	handshakes int // that the follower may still get
}

// connect gives the client the addresses of both servers, or one that stands for both.
func (r *route) connect(t *testing.T, balanced bool) *client.Client {
	servers := "follower,leader"
	if balanced {
		servers = "balancer"
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		switch {
		case r.handshakes > 0 && strings.HasPrefix(address, "leader"):
			return nil, fmt.Errorf("%s is out of reach", address)
		case r.handshakes > 0, strings.HasPrefix(address, "follower"):
			conn, err := r.follower.Dial(ctx, network, address)
			return &handshakeCounter{Conn: conn, route: r}, err
		default:
			return new(net.Dialer).DialContext(ctx, network, r.leader)
		}
	}
	return zktest.Connect(t, servers, client.WithDialer(dial), client.WithLogger(nil))
}

// A handshakeCounter counts its connection's first frame, unless that is a probe.
type handshakeCounter struct {
	net.Conn
	route *route
	once  sync.Once
}

func (c *handshakeCounter) Write(frame []byte) (int, error) {
	c.once.Do(func() {
		const probe = "\x00\x00\x00\x00\x00\x00\x00\x01" // in place of a session's ID
		c.route.mu.Lock()
		defer c.route.mu.Unlock()
		if string(frame[20:28]) != probe {
			c.route.handshakes--
		}
	})
	return c.Conn.Write(frame)
}

// A follower that is out of touch holds a write, and behind it a handshake that the client has
// given up on. When the follower returns, that handshake gives it the session back, so the
// leader accepts the write.
func TestNoWriteLandsAfterItsCallHasReturned(t *testing.T) {
	t.Parallel()
	c := newCluster(t, zktest.WithConfig("syncLimit=600"))
	for _, direction := range []zktest.Direction{zktest.Both, zktest.Outbound} {
		t.Run(direction.String(), func(t *testing.T) {
			for _, hold := range playLateWrites(t, c, direction) {
				assert.NoError(t, hold.Release())
			}
		})
	}
	t.Run("no badge", func(t *testing.T) {
		readOnly := []client.ACL{client.WorldACL(client.PermRead)}
		_, err := zktest.Connect(t, c.leader.Addr()).SetACL(t.Context(), "/zookeeper", readOnly, client.AnyVersion)
		require.NoError(t, err)
		for _, hold := range playLateWrites(t, c, zktest.Both) {
			assert.ErrorIs(t, hold.Release(), client.ErrSessionExpired)
		}
	})
}

// playLateWrites plays every lateWrite on both routes. It returns a hold that each victim had all along.
func playLateWrites(t *testing.T, c cluster, direction zktest.Direction) (holds []*recipes.Hold) {
	follower, root := c.followers[0], "/"+t.Name()
	other := zktest.Connect(t, c.leader.Addr())
	var scenes []*lateScene
	for name, setUp := range lateWrites {
		for _, balanced := range []bool{false, true} {
			s := &lateScene{dir: fmt.Sprintf("%s/%s, balanced %t", root, name, balanced)}
			s.route = &route{follower: zktest.NewProxy(t, follower.Addr()), leader: c.leader.Addr(), handshakes: 2}
			testkit.Create(t, other, s.dir)
			victim := s.route.connect(t, balanced)
			hold, err := lock.New(victim, "/holds"+s.dir).Acquire(t.Context())
			require.NoError(t, err)
			s.lateWrite = setUp(t, victim, other, s.dir)
			s.start(t)
			scenes, holds = append(scenes, s), append(holds, hold)
		}
	}

	crowd := zktest.Connect(t, follower.Addr(), client.WithSessionTimeout(10*time.Minute))
	follower.Isolate(direction)
	drained := queueWrites(t, crowd, root)
	for _, s := range scenes {
		s.strand(t)
	}
	for _, s := range scenes {
		s.returned.Value(t)
		s.then()
	}
	before := lastChanges(t, other, scenes)

	follower.Rejoin()
	drained()
	require.NoError(t, crowd.CatchUp(testkit.Context(t), root))
	for path, zxid := range lastChanges(t, other, scenes) {
		assert.Equal(t, before[path], zxid, "a write has landed late at %q", path)
	}
	return holds
}

// A lateScene is one lateWrite on one route.
type lateScene struct {
	lateWrite
	dir      string
	route    *route
	resume   func()
	returned *testkit.Future[struct{}]
}

// start returns when the call's first write is stalled before the follower.
func (s *lateScene) start(t *testing.T) {
	var stalled <-chan struct{}
	stalled, s.resume = s.route.follower.Stall(zktest.AnyWrite)
	s.returned = testkit.Go(func() (struct{}, error) { return struct{}{}, s.call() })
	testkit.Receive(t, stalled)
}

// strand lets the write through, and then cuts the victim's connection.
func (s *lateScene) strand(t *testing.T) {
	proxy := s.route.follower
	proxy.Reset()
	s.resume()
	testkit.Eventually(t, func(collect *assert.CollectT) { assert.NotZero(collect, testkit.Count(proxy, zktest.AnyWrite)) })
	time.Sleep(10 * time.Millisecond) // The proxy records a request just before it passes it on.
	proxy.Cut()
}

// queueWrites keeps the leader busy when the follower returns, so that the victims' writes
// still wait there when it handles their handshakes.
func queueWrites(t *testing.T, c *client.Client, path string) (drained func()) {
	var writes sync.WaitGroup
	for range 300 {
		writes.Go(func() {
			_, err := c.Set(t.Context(), path, nil, client.AnyVersion)
			assert.NoError(t, err)
		})
	}
	return writes.Wait
}

// lastChanges returns, for each node of the scenes, the last write to it or to its children.
func lastChanges(t *testing.T, c *client.Client, scenes []*lateScene) map[string]int64 {
	ctx := testkit.Context(t)
	require.NoError(t, c.CatchUp(ctx, "/"))
	changes := make(map[string]int64)
	var visit func(path string)
	visit = func(path string) {
		names, stat, err := c.Children(ctx, path)
		require.NoError(t, errs.Ignore(err, client.ErrNoNode))
		changes[path] = max(stat.Mzxid, stat.Pzxid)
		for _, name := range names {
			visit(path + "/" + name)
		}
	}
	for _, s := range scenes {
		visit(s.dir)
	}
	return changes
}
