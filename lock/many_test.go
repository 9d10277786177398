package lock_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

const (
	roundTrip = 10 * time.Millisecond
	handlers  = 64
)

// rigOnLink is for virtual time. Its client has measured the link, and its lease needs no renewal.
func rigOnLink(t *testing.T) *testkit.Rig {
	t.Helper()
	rig := testkit.NewMemoryRig(t, client.WithSessionTimeout(10*time.Minute))
	testkit.Create(t, rig.Client, "/keys")
	rig.Proxy.Delay(roundTrip / 2)
	for range 3 {
		require.NoError(t, acquire(t.Context(), t, lock.NewKeyed(rig.Client, "/keys", "first")).Release())
		_, _, err := rig.Client.Get(t.Context(), "/keys")
		require.NoError(t, err)
	}
	rig.Proxy.Reset()
	return rig
}

// together makes the calls while the client's replies are held back, so that they all wait at once.
// It is for virtual time, and a link with no delay.
func together(t *testing.T, rig *testkit.Rig, call func(i int)) {
	t.Helper()
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpSync))
	var calls sync.WaitGroup
	for range 2 {
		calls.Go(func() { assert.NoError(t, rig.Client.Sync(t.Context(), "/")) })
	}
	<-stalled
	synctest.Wait()
	for i := range handlers {
		calls.Go(func() { call(i) })
	}
	synctest.Wait()
	resume()
	calls.Wait()
}

// busyRig is for together. Its client has learned that listings and nodes are small.
func busyRig(t *testing.T) *testkit.Rig {
	t.Helper()
	rig := testkit.NewMemoryRig(t, client.WithSessionTimeout(10*time.Minute))
	testkit.Create(t, rig.Client, "/keys")
	for range 40 {
		require.NoError(t, acquire(t.Context(), t, lock.New(rig.Client, "/keys")).Release())
		_, _, err := rig.Client.Get(t.Context(), "/keys")
		require.NoError(t, err)
	}
	rig.Proxy.Reset()
	return rig
}

func keyed(rig *testkit.Rig, i int) *lock.Mutex {
	return lock.NewKeyed(rig.Client, "/keys", fmt.Sprint(i))
}

// acquireAll takes the locks together.
func acquireAll(t *testing.T, rig *testkit.Rig, lockOf func(i int) *lock.Mutex) ([]*lock.Hold, []error) {
	t.Helper()
	holds := make([]*lock.Hold, handlers)
	failures := make([]error, handlers)
	together(t, rig, func(i int) { holds[i], failures[i] = lockOf(i).Acquire(t.Context()) })
	t.Cleanup(func() {
		for _, hold := range holds {
			if hold != nil {
				_ = hold.Abandon() // The test is over, so a loss no longer matters.
			}
		}
	})
	return holds, failures
}

func TestLocksThatWaitTogetherTakeThreeRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := busyRig(t)
		holds, failures := acquireAll(t, rig, func(i int) *lock.Mutex { return keyed(rig, i) })
		require.NoError(t, errors.Join(failures...))
		together(t, rig, func(i int) { assert.NoError(t, holds[i].Release()) })
		want := map[zktest.Op]int{zktest.OpSync: 4, zktest.OpCreate: 1, zktest.OpMultiRead: 1, zktest.OpDelete: 1}
		assert.Equal(t, want, countOps(rig.Proxy))

		time.Sleep(2 * time.Second)
		testkit.AwaitChildren(t, rig.Direct, "/keys", 0)
	})
}

func TestSemaphoresThatWaitTogetherShareTheirRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := busyRig(t)
		cycle := func(i int) {
			permit, err := lock.NewSemaphore(rig.Client, fmt.Sprint("/keys/", i), 2).Acquire(t.Context())
			if assert.NoError(t, err) {
				assert.NoError(t, permit.Release())
			}
		}
		for i := range handlers {
			testkit.Create(t, rig.Direct, fmt.Sprint("/keys/", i, "/locks"))
			testkit.Create(t, rig.Direct, fmt.Sprint("/keys/", i, "/leases"))
		}
		rig.Proxy.Delay(100 * time.Microsecond)
		together(t, rig, cycle)
		assert.Less(t, len(rig.Proxy.Requests()), handlers, "one alone sends eight")
	})
}

func TestWrongGuessesAtParentsCostOneMoreTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := busyRig(t)
		for i := range handlers / 2 {
			testkit.Create(t, rig.Direct, fmt.Sprint("/keys/", 2*i))
		}
		_, failures := acquireAll(t, rig, func(i int) *lock.Mutex { return keyed(rig, i) })
		require.NoError(t, errors.Join(failures...))
		assert.LessOrEqual(t, countOps(rig.Proxy)[zktest.OpCreate], 1+handlers, "no create is sent a third time")
		assert.Zero(t, countOps(rig.Proxy)[zktest.OpExists])
	})
}

func TestAClosedKeyFailsOnlyItsCallerAndThenTravelsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := busyRig(t)
		const closed = 7
		testkit.Create(t, rig.Direct, "/closed", client.WithNodeACL(client.WorldACL(client.PermRead)))
		round := func(first int) {
			rig.Proxy.Reset()
			_, failures := acquireAll(t, rig, func(i int) *lock.Mutex {
				if i == closed {
					return lock.New(rig.Client, "/closed")
				}
				return keyed(rig, first+i)
			})
			require.ErrorIs(t, failures[closed], client.ErrNoAuth)
			require.NoError(t, errors.Join(slices.Delete(failures, closed, closed+1)...))
		}
		round(0)
		round(handlers)
		assert.Less(t, countOps(rig.Proxy)[zktest.OpCreate], handlers/2, "the others share their requests")
		nodes := 0
		for _, request := range rig.Proxy.Requests() {
			if request.Op == zktest.OpCreate {
				nodes += max(request.Nodes, 1)
			}
		}
		assert.Equal(t, 2*(handlers-1)+1, nodes, "no create is sent twice")
	})
}

func TestATicketThatIsGoneFailsOnlyItsOwnRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := busyRig(t)
		holds, failures := acquireAll(t, rig, func(i int) *lock.Mutex { return keyed(rig, i) })
		require.NoError(t, errors.Join(failures...))
		require.NoError(t, rig.Direct.DeleteTree(t.Context(), "/keys/7"))
		together(t, rig, func(i int) { failures[i] = holds[i].Release() })
		require.ErrorIs(t, failures[7], lock.ErrLost)
		require.NoError(t, errors.Join(slices.Delete(failures, 7, 8)...))
		for i := range handlers {
			testkit.AwaitChildren(t, rig.Direct, fmt.Sprint("/keys/", i), 0)
		}
	})
}

func TestAReleaseThatStopsWaitingStillGoesAheadOfTheNextCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := busyRig(t)
		holds, failures := acquireAll(t, rig, func(i int) *lock.Mutex { return keyed(rig, i) })
		require.NoError(t, errors.Join(failures...))
		require.NoError(t, rig.Direct.DeleteTree(t.Context(), "/keys/0")) // This fails the group of deletes.
		rig.Proxy.Delay(time.Second)
		together(t, rig, func(i int) {
			_ = holds[i].Release()
			again, err := keyed(rig, i).TryAcquire(t.Context())
			if assert.NoError(t, err) {
				holds[i] = again
			}
		})
	})
}

func TestALostGroupLeavesEachCallerOneTicket(t *testing.T) {
	for name, drop := range testkit.Drops {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rig := busyRig(t)
				isGroup := func(r zktest.Request) bool { return r.Nodes >= handlers }
				dropped := drop(rig.Proxy, isGroup)
				holds, failures := acquireAll(t, rig, func(i int) *lock.Mutex { return keyed(rig, i) })
				require.NoError(t, errors.Join(failures...))
				testkit.Receive(t, dropped)
				for i := range handlers {
					testkit.AwaitChildren(t, rig.Direct, fmt.Sprint("/keys/", i), 1)
				}

				time.Sleep(2 * time.Second) // For its first second, the next connection may send one call at a time.
				dropped = drop(rig.Proxy, isGroup)
				together(t, rig, func(i int) { assert.NoError(t, holds[i].Release()) })
				testkit.Receive(t, dropped)
				for i := range handlers {
					testkit.AwaitChildren(t, rig.Direct, fmt.Sprint("/keys/", i), 0)
				}
			})
		})
	}
}

func TestACallerThatLeavesTakesNobodyWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := busyRig(t)
		stalled, resume := rig.Proxy.Stall(func(r zktest.Request) bool { return r.Nodes >= handlers })
		leaving, leave := context.WithCancel(t.Context())
		go func() {
			<-stalled
			leave()
			time.Sleep(time.Millisecond)
			resume()
		}()
		together(t, rig, func(i int) {
			if i%2 == 0 {
				assert.NoError(t, keyed(rig, i).Do(t.Context(), func(context.Context) error { return nil }))
				return
			}
			_, err := keyed(rig, i).Acquire(leaving)
			assert.ErrorIs(t, err, context.Canceled)
		})
		testkit.AwaitChildren(t, rig.Direct, "/keys", 0)
	})
}

func TestManyLocksOnALongLinkTakeOneRoundTripEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := rigOnLink(t)
		var callers sync.WaitGroup
		for i := range 8 {
			callers.Go(func() {
				start := time.Now()
				assert.NoError(t, keyed(rig, i).Do(t.Context(), func(context.Context) error { return nil }))
				assert.LessOrEqual(t, time.Since(start), 2*roundTrip+time.Millisecond)
			})
			time.Sleep(roundTrip / 7)
		}
		callers.Wait()
	})
}

// On any server, and in real time, so that the groups fall as they may.
func TestKeysThatCollideKeepTheirTokensApart(t *testing.T) {
	t.Parallel()
	connect := zktest.Chroot(t)
	ctx := testkit.Context(t)
	var tokens [8]atomic.Int64
	var callers sync.WaitGroup
	for range 2 {
		c := zktest.Connect(t, connect)
		for worker := range handlers / 2 {
			callers.Go(func() {
				for round := range 6 {
					key := (worker + round*round) % len(tokens)
					mutex := lock.NewKeyed(c, "/keys", fmt.Sprint(key))
					assert.NoError(t, mutex.Do(ctx, func(ctx context.Context) error {
						token := mutex.HoldFrom(ctx).Token()
						assert.Less(t, tokens[key].Swap(token), token)
						return nil
					}))
				}
			})
		}
	}
	callers.Wait()
}

func TestGetsThatWaitTogetherShareARequestAndKeepTheirOutcomes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := busyRig(t)
		testkit.Create(t, rig.Direct, "/keys/0", client.WithNodeACL(client.WorldACL(client.PermWrite)))
		for i := 2; i < handlers; i++ {
			_, err := rig.Direct.Create(t.Context(), fmt.Sprint("/keys/", i), []byte{byte(i)})
			require.NoError(t, err)
		}
		together(t, rig, func(i int) {
			data, stat, err := rig.Client.Get(t.Context(), fmt.Sprint("/keys/", i))
			switch i {
			case 0:
				assert.ErrorIs(t, err, client.ErrNoAuth)
			case 1:
				assert.ErrorIs(t, err, client.ErrNoNode)
			default:
				assert.NoError(t, err)
				assert.Equal(t, []byte{byte(i)}, data)
				assert.Equal(t, 1, stat.DataLength)
			}
		})
		assert.Equal(t, map[zktest.Op]int{zktest.OpSync: 2, zktest.OpMultiRead: 1}, countOps(rig.Proxy))
	})
}

func TestUsersWritesAreNeverMerged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := busyRig(t)
		together(t, rig, func(i int) {
			path := fmt.Sprint("/keys/", i)
			_, err := rig.Client.Create(t.Context(), path, nil, client.WithMode(client.Ephemeral))
			assert.NoError(t, err)
			assert.NoError(t, rig.Client.Delete(t.Context(), path, client.AnyVersion))
		})
		assert.Equal(t, map[zktest.Op]int{zktest.OpSync: 2, zktest.OpCreate: handlers, zktest.OpDelete: handlers}, countOps(rig.Proxy))
	})
}
