package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// BenchmarkCrowds has many callers on one client, and then ten times as many. What each
// of them costs should stay the same.
func BenchmarkCrowds(b *testing.B) {
	useFastServer(b)
	for _, crowd := range []struct {
		name    string
		callers int
		run     func(b *testing.B, rig *testkit.Rig, callers int)
	}{
		{"lock waiters", 500, passLine},
		{"lock waiters after a cut", 500, cutLine},
		{"semaphore Acquire", 50, fillSemaphore((*lock.Semaphore).Acquire)},
		{"semaphore TryAcquire", 50, fillSemaphore((*lock.Semaphore).TryAcquire)},
		{"double barrier", 100, meet},
		{"cancelled Add", 10_000, cancelAdds},
	} {
		for _, callers := range []int{crowd.callers, 10 * crowd.callers} {
			b.Run(fmt.Sprint(crowd.name, "/", callers), func(b *testing.B) {
				rig := testkit.NewRig(b)
				b.ResetTimer()
				crowd.run(b, rig, callers)
				sent, received := rig.Proxy.Traffic()
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(sent+received)/float64(callers), "B/caller")
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(callers), "µs/caller")
			})
		}
	}
}

// together starts the callers, and returns a function that waits for them.
func together(b *testing.B, callers int, call func() error) (wait func()) {
	var all sync.WaitGroup
	for range callers {
		all.Go(func() { assert.NoError(b, call()) })
	}
	return all.Wait
}

// queueUp returns once the waiters stand behind a holder. Each takes the lock so many times.
func queueUp(b *testing.B, rig *testkit.Rig, waiters, turns int) (drain func()) {
	hold, err := lock.New(rig.Direct, racePath).Acquire(b.Context())
	require.NoError(b, err)
	wait := together(b, waiters, func() (err error) {
		for i := 0; i < turns && err == nil; i++ {
			err = lock.New(rig.Client, racePath).Do(b.Context(), func(context.Context) error { return nil })
		}
		return err
	})
	awaitWatches(b, rig, waiters)
	return func() {
		require.NoError(b, hold.Release())
		wait()
	}
}

func awaitWatches(b *testing.B, rig *testkit.Rig, n int) {
	testkit.Eventually(b, func(collect *assert.CollectT) {
		assert.GreaterOrEqual(collect, testkit.Count(rig.Proxy, func(r zktest.Request) bool { return r.Watch }), n)
	})
}

// passLine has each waiter join again, so that half of the grants come in a line of full length.
func passLine(b *testing.B, rig *testkit.Rig, waiters int) { queueUp(b, rig, waiters, 2)() }

// cutLine counts what the waiters need to watch the line again, and then to pass.
func cutLine(b *testing.B, rig *testkit.Rig, waiters int) {
	drain := queueUp(b, rig, waiters, 1)
	rig.Proxy.Refuse()
	rig.Proxy.Reset()
	b.ResetTimer()
	rig.Proxy.Heal()
	awaitWatches(b, rig, waiters)
	drain()
}

func fillSemaphore(acquire func(*lock.Semaphore, context.Context) (*lock.Hold, error)) func(*testing.B, *testkit.Rig, int) {
	return func(b *testing.B, rig *testkit.Rig, callers int) {
		together(b, callers, func() error {
			_, err := acquire(lock.NewSemaphore(rig.Client, racePath, callers), b.Context())
			return err
		})()
	}
}

func meet(b *testing.B, rig *testkit.Rig, members int) {
	together(b, members, func() error {
		d := barrier.NewDouble(rig.Client, racePath, members)
		return errors.Join(d.Enter(b.Context()), d.Leave(b.Context()))
	})()
}

// cancelAdds times the callers' leaving, when they have piled up during an outage.
func cancelAdds(b *testing.B, rig *testkit.Rig, callers int) {
	rig.Proxy.Refuse()
	defer rig.Proxy.Heal()
	testkit.AwaitState(b, rig.Client, client.Suspended)
	ctx, cancel := context.WithCancel(b.Context())
	n := counter.New(rig.Client, racePath)
	wait := together(b, callers, func() error {
		if _, err := n.Add(ctx, 1); !errors.Is(err, context.Canceled) {
			return errors.Join(errors.New("the Add was not cancelled"), err)
		}
		return nil
	})
	time.Sleep(time.Second) // until they all wait
	b.ResetTimer()
	cancel()
	wait()
}
