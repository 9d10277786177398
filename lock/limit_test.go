package lock_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// limitPath lies under the semaphore, where the counter's receipts could get in the way.
const limitPath = poolPath + "/limit"

func live(c *client.Client) *lock.Semaphore { return lock.NewLiveSemaphore(c, poolPath, limitPath) }

func setLimit(t *testing.T, c *client.Client, n int64) {
	t.Helper()
	require.NoError(t, counter.New(c, limitPath, counter.WithInt32()).Set(t.Context(), n))
}

func startAcquire(t *testing.T, s *lock.Semaphore) *testkit.Future[*lock.Hold] {
	ctx := testkit.Context(t)
	return testkit.Go(func() (*lock.Hold, error) { return s.Acquire(ctx) })
}

func readsLimit(r zktest.Request) bool {
	return r.Op == zktest.OpGet && strings.HasSuffix(r.Path, limitPath)
}

func watchesLimit(r zktest.Request) bool { return readsLimit(r) && r.Watch }

func awaitLimitWatch(t *testing.T, proxy *zktest.Proxy) {
	t.Helper()
	testkit.Eventually(t, func(c *assert.CollectT) { assert.Positive(c, testkit.Count(proxy, watchesLimit)) })
}

// awaitStates waits until both views of the contenders read as want: H holds, and w waits.
func awaitStates(t *testing.T, c *client.Client, want string) {
	t.Helper()
	byPath := func(ctx context.Context) ([]lock.Contender, error) { return lock.Contenders(ctx, c, poolPath) }
	testkit.Eventually(t, func(collect *assert.CollectT) {
		for _, list := range []func(context.Context) ([]lock.Contender, error){live(c).Contenders, byPath} {
			all, err := list(t.Context())
			require.NoError(collect, err)
			var states strings.Builder
			for _, one := range all {
				states.WriteString(map[bool]string{true: "H", false: "w"}[one.Holds])
			}
			assert.Equal(collect, want, states.String())
		}
	})
}

func TestRaisingTheLimitAdmitsWaitersInOrder(t *testing.T) {
	t.Parallel()
	rig := testkit.NewRig(t)
	setLimit(t, rig.Direct, 0)
	_, err := live(rig.Direct).TryAcquire(t.Context())
	require.ErrorIs(t, err, lock.ErrHeld)

	var line []*testkit.Future[*lock.Hold]
	for i := range 4 {
		line = append(line, startAcquire(t, live(zktest.Connect(t, rig.Proxy.ConnectString()))))
		testkit.AwaitChildren(t, rig.Direct, gatePath, i+1)
	}
	awaitLimitWatch(t, rig.Proxy)
	awaitStates(t, rig.Direct, "wwww")
	assert.Equal(t, 1, testkit.Count(rig.Proxy, watchesLimit), "only the first waiter watches")

	setLimit(t, rig.Direct, 3)
	assert.IsIncreasing(t, []int64{line[0].Value(t).Token(), line[1].Value(t).Token(), line[2].Value(t).Token()})
	awaitStates(t, rig.Direct, "HHHw")
	assert.False(t, line[3].Returned())
}

// In virtual time, a waiter that has not returned after a sleep is known to wait.
func TestLoweringTheLimitTakesNothingAndAdmitsNoOneUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		ctx, c := t.Context(), server.Connect(t)
		setLimit(t, c, 3)
		holds := []*lock.Hold{acquire(ctx, t, live(c)), acquire(ctx, t, live(c)), acquire(ctx, t, live(c))}
		waiter := startAcquire(t, live(c))
		time.Sleep(time.Second)
		setLimit(t, c, 1)
		for i, hold := range holds {
			time.Sleep(time.Second)
			require.False(t, waiter.Returned())
			awaitStates(t, c, "HHHw"[i:])
			_, err := live(c).TryAcquire(ctx)
			require.ErrorIs(t, err, lock.ErrHeld)
			require.NoError(t, hold.Release())
		}
		require.NoError(t, waiter.Value(t).Release())
		time.Sleep(time.Minute)
		assert.Zero(t, server.Watches())
	})
}

func TestHoldersAboveTheLimitAreShownAndRevoked(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	setLimit(t, c, 2)
	acquire(ctx, t, live(c))
	acquire(ctx, t, live(c))
	setLimit(t, c, 0)
	acquire(ctx, t, lock.New(c, gatePath)) // a caller that has not added its permit yet
	awaitStates(t, c, "HHw")
	asked, err := lock.Revoke(ctx, c, poolPath)
	require.NoError(t, err)
	assert.Len(t, asked, 2)
}

func TestGrantRestsOnNoLimitOlderThanThePermit(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	setLimit(t, rig.Direct, 1)
	stalled, resume := rig.Proxy.Stall(func(r zktest.Request) bool {
		return r.Op == zktest.OpCreate && strings.Contains(r.Path, leasesPath)
	})
	attempt := testkit.Go(func() (*lock.Hold, error) { return live(rig.Client).TryAcquire(ctx) })
	testkit.Receive(t, stalled) // it has seen room
	setLimit(t, rig.Direct, 0)
	resume()
	require.ErrorIs(t, attempt.Err(t), lock.ErrHeld)
	awaitEmptyPool(t, rig.Direct)
}

// The waiter's two reads go out in either order, so it takes several rounds to meet the one
// in which it has the old limit and the new listing.
func TestWaiterNeverJoinsAnOldLimitToANewListing(t *testing.T) {
	t.Parallel()
	for range 10 {
		synctest.Test(t, func(t *testing.T) {
			server := zktest.NewMemory(t)
			c, proxy := server.Connect(t), server.NewProxy(t)
			setLimit(t, c, 1)
			hold := acquire(t.Context(), t, live(c))
			reads := 0
			stalled, resume := proxy.Stall(func(r zktest.Request) bool {
				if !watchesLimit(r) && (r.Op != zktest.OpChildren || !r.Watch) {
					return false
				}
				reads++
				return reads == 2
			})
			waiter := startAcquire(t, live(proxy.Connect(t)))
			testkit.Receive(t, stalled)
			synctest.Wait()
			setLimit(t, c, 0)
			require.NoError(t, hold.Release())
			resume()
			time.Sleep(time.Second)
			require.False(t, waiter.Returned())
			setLimit(t, c, 1)
			waiter.Value(t)
		})
	}
}

func TestCounterThatHoldsNoLimit(t *testing.T) {
	t.Parallel()
	for _, bad := range []struct{ data, fault string }{
		{"", "is empty"}, {"8", "holds text"}, {"1000", "holds text"}, {"100\n", "holds text"},
		{"\xff\xff\xff\xfe", "holds -2"}, {"\x00\x00\x00\x00\x00\x00\x00\x08", "has 8 bytes"}, {"\x01", "has 1 bytes"},
		{"deleted", "does not exist"},
	} {
		t.Run(fmt.Sprintf("%q", bad.data), func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t)
			setLimit(t, rig.Direct, 1)
			hold := acquire(ctx, t, live(rig.Direct))
			first := startAcquire(t, live(rig.Client))
			awaitLimitWatch(t, rig.Proxy)
			second := startAcquire(t, live(rig.Client))
			testkit.AwaitChildren(t, rig.Direct, gatePath, 2)

			require.NoError(t, rig.Direct.DeleteTree(ctx, limitPath))
			if bad.data != "deleted" {
				require.ErrorIs(t, first.Err(t), lock.ErrBadLimit)
				require.ErrorIs(t, second.Err(t), lock.ErrBadLimit)
				_, err := rig.Direct.Create(ctx, limitPath, []byte(bad.data))
				require.NoError(t, err)
				first, second = startAcquire(t, live(rig.Client)), startAcquire(t, live(rig.Client))
			}
			_, tried := live(rig.Client).TryAcquire(ctx)
			for _, err := range []error{first.Err(t), second.Err(t), tried} {
				require.ErrorIs(t, err, lock.ErrBadLimit)
				require.ErrorContains(t, err, `"/pool/limit" `+bad.fault)
			}
			awaitStates(t, rig.Direct, "H")
			require.NoError(t, hold.Release())
			awaitEmptyPool(t, rig.Direct)
		})
	}
}

func TestCounterThatMayNotBeRead(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	setLimit(t, c, 1)
	_, err := c.SetACL(ctx, limitPath, []client.ACL{client.WorldACL(client.PermAll &^ client.PermRead)}, client.AnyVersion)
	require.NoError(t, err)
	require.ErrorIs(t, startAcquire(t, live(c)).Err(t), client.ErrNoAuth)
	awaitEmptyPool(t, c)
}

func TestPathsThatCannotHoldTheLimit(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t)
	for path, want := range map[string]error{
		"": client.ErrInvalidPath, "limit": client.ErrInvalidPath, poolPath: client.ErrBadArguments,
		gatePath: client.ErrBadArguments, leasesPath + "/limit": client.ErrBadArguments,
	} {
		_, err := lock.NewLiveSemaphore(rig.Client, poolPath, path).Acquire(ctx)
		require.ErrorIs(t, err, want, path)
	}
	assert.Empty(t, rig.Proxy.Requests())
	for _, path := range []string{"/pool/leases-limit", "/pool-limit"} {
		require.NoError(t, counter.New(rig.Client, path, counter.WithInt32()).Set(ctx, 2))
		acquire(ctx, t, lock.NewLiveSemaphore(rig.Client, poolPath, path))
	}
}

func TestDeployFromAFixedLimitToALiveOneAndBack(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	fixed := lock.NewSemaphore(c, poolPath, 2)
	setLimit(t, c, 4)
	holds := []*lock.Hold{acquire(ctx, t, fixed), acquire(ctx, t, live(c)), acquire(ctx, t, live(c)), acquire(ctx, t, live(c))}
	awaitStates(t, c, "HHHH")

	// This is how released versions find another limit.
	statesLimit, stated := regexp.MustCompile(`-max(\d+)-lease--?\d+$`), 0
	for _, name := range testkit.AwaitChildren(t, c, leasesPath, 4) {
		stated += len(statesLimit.FindAllString(name, 1))
	}
	assert.Equal(t, 1, stated)

	// Each heeds its own limit.
	_, err := fixed.TryAcquire(ctx)
	require.ErrorIs(t, err, lock.ErrHeld)
	old := startAcquire(t, fixed)
	testkit.AwaitChildren(t, c, leasesPath, 5)
	require.NoError(t, holds[0].Release())
	require.NoError(t, holds[1].Release())
	awaitStates(t, c, "HHw")
	require.False(t, old.Returned())
	require.NoError(t, holds[2].Release())
	require.NoError(t, old.Value(t).Release())

	// Once the last fixed permit has gone, any n will do.
	acquire(ctx, t, lock.NewSemaphore(c, poolPath, 7))
	acquire(ctx, t, live(c))
	_, err = fixed.Acquire(ctx)
	require.ErrorIs(t, err, lock.ErrLimitMismatch)
	require.ErrorContains(t, err, "NewLiveSemaphore")
}

func TestLiveLimitCopesWithEachLostRequestAndReply(t *testing.T) {
	t.Parallel()
	onPermits := func(op zktest.Op) zktest.Match {
		return func(r zktest.Request) bool { return r.Op == op && strings.Contains(r.Path, leasesPath) }
	}
	for name, match := range map[string]zktest.Match{
		"read": readsLimit, "watch": watchesLimit, "create": onPermits(zktest.OpCreate), "delete": onPermits(zktest.OpDelete),
		"listing": func(r zktest.Request) bool { return r.Watch && onPermits(zktest.OpChildren)(r) },
	} {
		for lost, drop := range map[string]func(*zktest.Proxy, zktest.Match) <-chan struct{}{
			"request": (*zktest.Proxy).DropRequest, "reply": (*zktest.Proxy).DropReply,
		} {
			t.Run(name+" "+lost, func(t *testing.T) {
				t.Parallel()
				rig := testkit.NewRig(t)
				setLimit(t, rig.Direct, 1)
				acquire(t.Context(), t, live(rig.Direct))
				dropped := drop(rig.Proxy, match)
				waiter := startAcquire(t, live(rig.Client))
				awaitLimitWatch(t, rig.Proxy)
				awaitStates(t, rig.Direct, "Hw")
				require.False(t, waiter.Returned())
				setLimit(t, rig.Direct, 2)
				require.NoError(t, waiter.Value(t).Release())
				testkit.Receive(t, dropped)
				testkit.AwaitChildren(t, rig.Direct, leasesPath, 1)
			})
		}
	}
}

func TestWaiterLearnsOfALimitThatChangedDuringAnOutage(t *testing.T) {
	t.Parallel()
	for _, expire := range []bool{false, true} {
		t.Run(fmt.Sprint("expire ", expire), func(t *testing.T) {
			t.Parallel()
			ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
			setLimit(t, rig.Direct, 1)
			hold := acquire(ctx, t, live(rig.Direct))
			waiter := startAcquire(t, live(rig.Client))
			awaitLimitWatch(t, rig.Proxy)
			outage := func(meanwhile func()) {
				rig.Proxy.Refuse()
				if expire {
					require.NoError(t, rig.Proxy.ExpireSessions(ctx))
				}
				meanwhile()
				rig.Proxy.Reset()
				rig.Proxy.Heal()
			}
			outage(func() {
				setLimit(t, rig.Direct, 0)
				require.NoError(t, hold.Release())
			})
			awaitLimitWatch(t, rig.Proxy)
			awaitStates(t, rig.Direct, "w")
			require.False(t, waiter.Returned())
			outage(func() { setLimit(t, rig.Direct, 1) })
			waiter.Value(t)
		})
	}
}

// Virtual time passes only on the link, so it counts round trips exactly.
func TestLiveLimitCostsNoRoundTrip(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*client.Client) *lock.Semaphore{
		"fixed": func(c *client.Client) *lock.Semaphore { return lock.NewSemaphore(c, poolPath, 2) },
		"live":  live,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const roundTrip = 10 * time.Millisecond
				server := zktest.NewMemory(t)
				ctx, c, proxy := t.Context(), server.Connect(t), server.NewProxy(t)
				s := open(proxy.Connect(t, client.WithSessionTimeout(10*time.Minute)))
				testkit.Create(t, c, gatePath)
				testkit.Create(t, c, leasesPath)
				setLimit(t, c, 2)
				require.NoError(t, acquire(ctx, t, s).Release()) // which proves the lease
				proxy.Delay(roundTrip / 2)
				roundTrips := func(call func()) float64 {
					time.Sleep(time.Second)
					start := time.Now()
					call()
					return float64(time.Since(start)) / float64(roundTrip)
				}

				assert.InDelta(t, 2, roundTrips(func() { acquire(ctx, t, s) }), 0, "Acquire")
				assert.InDelta(t, 3, roundTrips(func() {
					hold, err := s.TryAcquire(ctx)
					require.NoError(t, err)
					require.NoError(t, hold.Abandon())
				}), 0, "TryAcquire")

				time.Sleep(time.Second)
				hold, waiter := acquire(ctx, t, open(c)), startAcquire(t, s)
				assert.InDelta(t, 2.5, roundTrips(func() {
					require.NoError(t, hold.Release())
					waiter.Value(t)
				}), 0, "the event, the look at the permits, and the one for other recipes")
			})
		})
	}
}

func TestSettingAnEmptyCounterToZeroPauses(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	testkit.Create(t, c, limitPath)
	setLimit(t, c, 0)
	_, err := live(c).TryAcquire(t.Context())
	require.ErrorIs(t, err, lock.ErrHeld)
}

// The waiter's place at the gate is gone when the gate is listed, as it would be after a grant.
func TestWaiterThatGivesUpDuringAListingIsNoHolder(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		c, proxy := server.Connect(t), server.NewProxy(t)
		setLimit(t, c, 1)
		hold := acquire(t.Context(), t, live(c))
		waiting, giveUp := context.WithCancel(t.Context())
		waiter := testkit.Go(func() (*lock.Hold, error) { return live(c).Acquire(waiting) })
		awaitStates(t, c, "Hw")
		synctest.Wait()

		stalled, resume := proxy.Stall(func(r zktest.Request) bool { return r.Op == zktest.OpChildren && r.Path == gatePath })
		observer := proxy.Connect(t)
		listing := testkit.Go(func() ([]lock.Contender, error) { return lock.Contenders(t.Context(), observer, poolPath) })
		testkit.Receive(t, stalled)
		giveUp()
		require.ErrorIs(t, waiter.Err(t), context.Canceled)
		synctest.Wait()
		resume()

		shown := listing.Value(t)
		require.Len(t, shown, 1)
		assert.Equal(t, hold.Token(), shown[0].Token)
	})
}

func TestPermitWithTheWrongFixedLimitIsNoHolder(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	acquire(ctx, t, lock.NewSemaphore(c, poolPath, 1))
	acquire(ctx, t, lock.New(c, gatePath)) // a caller that has crashed before it could withdraw
	session, err := c.Session(ctx)
	require.NoError(t, err)
	_, _, err = session.CreateTicket(ctx, leasesPath, "max5-lease-", nil)
	require.NoError(t, err)
	awaitStates(t, c, "Hw")
}

// The server sends no event for a node that may not be read, so only the audit of watches finds this.
func TestWaiterLearnsOfALimitThatChangedWhileHidden(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		ctx, c := t.Context(), server.Connect(t)
		allow := func(perms client.Perm) {
			_, err := c.SetACL(ctx, limitPath, []client.ACL{client.WorldACL(perms)}, client.AnyVersion)
			require.NoError(t, err)
		}
		setLimit(t, c, 0)
		waiter := startAcquire(t, live(server.Connect(t)))
		time.Sleep(time.Second)
		allow(client.PermAll &^ client.PermRead)
		_, err := c.Set(ctx, limitPath, []byte{0, 0, 0, 1}, client.AnyVersion)
		require.NoError(t, err)
		allow(client.PermAll)
		time.Sleep(time.Second)
		require.False(t, waiter.Returned())
		time.Sleep(20 * time.Second)
		require.True(t, waiter.Returned())
		require.NoError(t, waiter.Value(t).Release())
	})
}

func TestWaiterThatFailsLeavesNoWatch(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		ctx, c := t.Context(), server.Connect(t)
		setLimit(t, c, 0)
		require.ErrorIs(t, live(c).Do(ctx, nil, lock.WithMaxWait(time.Second)), lock.ErrHeld)
		time.Sleep(time.Minute)
		assert.Zero(t, server.Watches())

		waiter := startAcquire(t, live(c))
		time.Sleep(time.Second)
		setLimit(t, c, -1)
		require.ErrorIs(t, waiter.Err(t), lock.ErrBadLimit)
		time.Sleep(time.Minute)
		assert.Zero(t, server.Watches())
	})
}

// A zero would pause the semaphore without a word.
func TestRefusedChangeLeavesNoZero(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	limit := counter.New(c, limitPath, counter.WithInt32())
	require.ErrorIs(t, limit.Set(ctx, 1<<31), counter.ErrOverflow)
	_, err := live(c).TryAcquire(ctx)
	assert.ErrorContains(t, err, "does not exist")

	testkit.Create(t, c, limitPath+"2")
	swapped, err := counter.New(c, limitPath+"2", counter.WithInt32()).CompareAndSet(ctx, 1, 2)
	require.NoError(t, err)
	require.False(t, swapped)
	_, err = lock.NewLiveSemaphore(c, poolPath, limitPath+"2").TryAcquire(ctx)
	assert.ErrorContains(t, err, "is empty")
}
