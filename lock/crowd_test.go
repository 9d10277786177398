package lock_test

import (
	"context"
	"sync"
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

// The tests with hundreds of callers are not parallel, as they would starve the tests of leases.

// crowdSize is more waiters than list a line with their creates.
const crowdSize = 40

// A crowd is waiters for the mutex at lockPath, whose holds come out in the order of their grants.
type crowd struct {
	ctx     context.Context
	granted chan *lock.Hold
	waiters sync.WaitGroup
}

func newCrowd(t *testing.T) *crowd {
	ctx, cancel := context.WithCancel(testkit.Context(t))
	c := &crowd{ctx: ctx, granted: make(chan *lock.Hold)}
	t.Cleanup(func() {
		cancel()
		c.waiters.Wait()
	})
	return c
}

func (c *crowd) add(on *client.Client, waiters int) {
	for range waiters {
		c.waiters.Go(func() {
			if hold, err := lock.New(on, lockPath).Acquire(c.ctx); err == nil {
				select {
				case c.granted <- hold:
				case <-c.ctx.Done():
				}
			}
		})
	}
}

// awaitWatched waits until n different nodes have been watched.
func awaitWatched(t *testing.T, proxy *zktest.Proxy, n int) {
	t.Helper()
	testkit.Eventually(t, func(collect *assert.CollectT) {
		watched := make(map[string]bool)
		for _, r := range proxy.Requests() {
			if r.Watch {
				watched[r.Path] = true
			}
		}
		assert.GreaterOrEqual(collect, len(watched), n)
	})
}

func traffic(proxy *zktest.Proxy) int64 {
	sent, received := proxy.Traffic()
	return sent + received
}

func TestCutCostsACrowdFewListings(t *testing.T) {
	const waiters = 500
	rig, line := leasedRig(t), newCrowd(t)
	defer rig.Client.Close()
	hold := acquire(line.ctx, t, lock.New(rig.Direct, lockPath))
	line.add(rig.Client, waiters)
	awaitWatched(t, rig.Proxy, waiters+1)

	rig.Proxy.Refuse()
	rig.Proxy.Reset()
	rig.Proxy.Heal()
	awaitWatched(t, rig.Proxy, waiters+1)
	t.Logf("%d bytes, %d listings", traffic(rig.Proxy), testkit.Count(rig.Proxy, zktest.Is(zktest.OpChildren)))
	assert.LessOrEqual(t, testkit.Count(rig.Proxy, zktest.Is(zktest.OpChildren)), crowdSize)
	assert.Less(t, traffic(rig.Proxy), int64(4000*waiters))
	require.NoError(t, hold.Release())
	testkit.Receive(t, line.granted)
}

func TestCrowdsOfSeveralClientsTakeTurnsUnderCuts(t *testing.T) {
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	var inside, lastToken, grants atomic.Int64
	var workers sync.WaitGroup
	for _, c := range []*client.Client{rig.Client, rig.Direct} {
		for range 2 * crowdSize {
			workers.Go(func() {
				m := lock.New(c, lockPath)
				for range 3 {
					assert.NoError(t, m.Do(ctx, func(ctx context.Context) error {
						assert.EqualValues(t, 1, inside.Add(1))
						defer inside.Add(-1)
						token := m.HoldFrom(ctx).Token()
						assert.Greater(t, token, lastToken.Swap(token))
						if grants.Add(1)%150 == 0 {
							rig.Proxy.Cut()
						}
						return nil
					}))
				}
			})
		}
	}
	workers.Wait()
}

func TestWaiterOfACrowdNeverWinsWithADeletedTicket(t *testing.T) {
	t.Parallel()
	for name, acl := range map[string]client.ACL{
		"seen":             client.WorldACL(client.PermAll),
		"hidden by an ACL": client.WorldACL(client.PermAll &^ client.PermRead),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig, line := leasedRig(t), newCrowd(t)
			hold := acquire(line.ctx, t, lock.New(rig.Direct, lockPath))
			line.add(rig.Client, crowdSize)
			awaitWatched(t, rig.Proxy, crowdSize+1)
			victim := enqueue(line.ctx, t, rig.Client, crowdSize+2)
			awaitWatched(t, rig.Proxy, crowdSize+2)
			ticket := contenders(t, rig.Direct)[crowdSize+1]
			next := enqueue(line.ctx, t, rig.Direct, crowdSize+3)
			require.NoError(t, hold.Release()) // so that the crowd lists the line with the ticket in it
			for range crowdSize - 3 {
				require.NoError(t, testkit.Receive(t, line.granted).Release())
			}

			_, err := rig.Direct.SetACL(line.ctx, ticket.Path, []client.ACL{acl}, client.AnyVersion)
			require.NoError(t, err)
			require.NoError(t, rig.Direct.Delete(line.ctx, ticket.Path, client.AnyVersion))
			for range 3 {
				require.NoError(t, testkit.Receive(t, line.granted).Release())
			}
			hold = next.Value(t)
			testkit.AwaitChildren(t, rig.Direct, lockPath, 2)
			assert.False(t, victim.Returned())
			require.NoError(t, hold.Release())
			assert.Greater(t, victim.Value(t).Token(), hold.Token())
		})
	}
}

func TestCrowdThatGivesUpLetsNoOneJumpTheHolder(t *testing.T) {
	t.Parallel()
	ctx, rig, line := testkit.Context(t), leasedRig(t), newCrowd(t)
	hold := acquire(ctx, t, lock.New(rig.Direct, lockPath))
	var giveUp context.CancelFunc
	line.ctx, giveUp = context.WithCancel(line.ctx)
	line.add(rig.Client, crowdSize)
	awaitWatched(t, rig.Proxy, crowdSize+1)
	last := enqueue(ctx, t, rig.Client, crowdSize+2)
	_, err := lock.New(rig.Client, lockPath, lock.WithMaxWait(time.Second)).Acquire(ctx)
	require.ErrorIs(t, err, lock.ErrHeld)

	giveUp()
	line.waiters.Wait()
	testkit.AwaitChildren(t, rig.Client, lockPath, 2)
	assert.False(t, last.Returned())
	require.NoError(t, hold.Release())
	last.Value(t)
}
