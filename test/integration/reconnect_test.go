package integration

import (
	"context"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

func TestSessionThatWasGivenUpIsEndedOnceItsHoldsHaveWoundDown(t *testing.T) {
	t.Parallel()
	// The server checks for expiry once a tick, so it keeps the old session for the whole test.
	ctx := testkit.Context(t)
	ensemble := zktest.NewEnsemble(t, 1, zktest.WithTickTime(24*time.Hour), zktest.WithConfig("minSessionTimeout=1000", "maxSessionTimeout=600000"))
	server := ensemble.Servers()[0]
	c := zktest.Connect(t, server.Addr(), client.WithSessionTimeout(8*time.Second))
	m := lock.New(c, "/lock")
	hold, err := m.Acquire(ctx)
	require.NoError(t, err)
	presence, err := recipes.NewPresence(c, "/presence", nil)
	require.NoError(t, err)
	defer presence.Close()
	require.NoError(t, presence.Wait(ctx))

	require.NoError(t, server.Kill())
	testkit.AwaitState(t, c, client.Expired)
	lost := time.Now()
	require.NoError(t, server.Restart(ctx))
	_, err = m.TryAcquire(ctx)
	if time.Since(lost) < 6*time.Second { // after that the hold lets go by itself
		require.ErrorIs(t, err, lock.ErrHeld, "the holder's work may still be winding down")
	}

	require.ErrorIs(t, hold.Release(), lock.ErrLost)
	if err != nil {
		require.NoError(t, m.Do(ctx, func(context.Context) error { return nil }))
	}
	session, err := c.Session(ctx)
	require.NoError(t, err)
	testkit.Eventually(t, func(collect *assert.CollectT) {
		_, stat, _ := c.Get(ctx, "/presence")
		assert.Equal(collect, session.ID(), stat.EphemeralOwner)
	})
}

// This server has a lower limit than the client was told, and hangs up on what is over it.
func TestCallThatAServerHangsUpOnFailsWithTheCause(t *testing.T) {
	t.Parallel()
	ensemble := zktest.NewEnsemble(t, 1, zktest.WithJavaProperty("jute.maxbuffer", "5000"))
	ctx := testkit.Context(t)
	large := strings.Repeat("x", 6000)
	for name, call := range map[string]func(*client.Client) error{
		"read": func(c *client.Client) error {
			_, _, err := c.Get(ctx, "/"+large)
			return err
		},
		"ticket":  func(c *client.Client) error { return lock.New(c, "/lock", lock.WithLabel(large)).Do(ctx, nil) },
		"receipt": func(c *client.Client) error { return queue.New(c, "/queue").Put(ctx, []byte(large)) },
		"resent":  func(c *client.Client) error { return lock.RevokeContender(ctx, c, "/"+large+"/lock-0000000001") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var dials atomic.Int64
			c := zktest.Connect(t, ensemble.ConnectString(), client.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
				dials.Add(1)
				return new(net.Dialer).DialContext(ctx, network, address)
			}))
			hold, err := lock.New(c, "/"+name).Acquire(ctx)
			require.NoError(t, err)
			poisoned := testkit.Go(func() (any, error) { return nil, call(c) })
			for !poisoned.Returned() {
				require.NoError(t, c.CatchUp(ctx, "/"), "other calls get through")
			}
			require.ErrorIs(t, poisoned.Err(t), client.ErrServerHungUp)
			require.NoError(t, hold.Release())
			assert.Less(t, dials.Load(), int64(20))
		})
	}
}

func TestCallsBesideThoseThatAServerHangsUpOnGetThrough(t *testing.T) {
	t.Parallel()
	ensemble := zktest.NewEnsemble(t, 1, zktest.WithJavaProperty("jute.maxbuffer", "5000"))
	ctx := testkit.Context(t)
	c := zktest.Connect(t, ensemble.ConnectString(), client.WithLogger(nil))
	var all sync.WaitGroup
	for range 3 {
		poisoned := testkit.Go(func() (any, error) { return c.GetMany(ctx, "/"+strings.Repeat("x", 6000)) })
		all.Go(func() {
			for !poisoned.Returned() && assert.NoError(t, c.CatchUp(ctx, "/")) {
				time.Sleep(10 * time.Millisecond)
			}
			assert.ErrorIs(t, poisoned.Err(t), client.ErrServerHungUp)
		})
	}
	all.Wait()
}
