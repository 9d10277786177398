package counter_test

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

const hits = "/stats/hits"

// setUp has a session so long that no receipt is removed during a test.
func setUp(t *testing.T, opts ...client.Option) (context.Context, *testkit.Rig, *counter.Counter) {
	t.Parallel()
	rig := testkit.NewRig(t, append(opts, client.WithSessionTimeout(10*time.Minute))...)
	return testkit.Context(t), rig, counter.New(rig.Client, hits)
}

func add(t *testing.T, c *counter.Counter, delta int64) int64 {
	t.Helper()
	value, err := c.Add(testkit.Context(t), delta)
	require.NoError(t, err)
	return value
}

func get(t *testing.T, c *counter.Counter) int64 {
	t.Helper()
	value, err := c.Get(testkit.Context(t))
	require.NoError(t, err)
	return value
}

func goAdd(ctx context.Context, c *counter.Counter, delta int64) *testkit.Future[int64] {
	return testkit.Go(func() (int64, error) { return c.Add(ctx, delta) })
}

func awaitWaiting(t *testing.T, c *counter.Counter, n int) {
	t.Helper()
	testkit.Eventually(t, func(collect *assert.CollectT) { assert.Equal(collect, n, c.Waiting()) })
}

func TestCallsAndStoredBytes(t *testing.T) {
	ctx, rig, c := setUp(t)
	assert.Zero(t, get(t, c))
	assert.EqualValues(t, 259, add(t, c, 259))
	data, _, err := rig.Direct.Get(ctx, hits)
	require.NoError(t, err)
	assert.Equal(t, []byte{0, 0, 0, 0, 0, 0, 1, 3}, data)

	// What this client remembers is now out of date.
	require.NoError(t, counter.New(rig.Direct, hits).Set(ctx, -7))
	swapped, err := c.CompareAndSet(ctx, -7, 1)
	require.NoError(t, err)
	assert.True(t, swapped)
	require.NoError(t, counter.New(rig.Direct, hits).Set(ctx, 2))
	swapped, err = c.CompareAndSet(ctx, 1, 5)
	require.NoError(t, err)
	assert.False(t, swapped)
	assert.EqualValues(t, 2, get(t, c))

	_, err = counter.New(rig.Client, "hits").Add(ctx, 1)
	require.ErrorIs(t, err, client.ErrInvalidPath)
	require.NoError(t, rig.Client.Close())
	_, err = c.Add(ctx, 1)
	require.ErrorIs(t, err, client.ErrClosed)
	require.NotErrorIs(t, err, counter.ErrOutcomeUnknown)
}

func TestUncontendedAddIsOneRequest(t *testing.T) {
	_, rig, c := setUp(t)
	add(t, c, 1)
	rig.Proxy.Reset()
	add(t, c, 1)
	add(t, counter.New(rig.Client, hits), 1)
	add(t, c, 1)
	assert.Equal(t, []zktest.Op{zktest.OpMulti, zktest.OpMulti, zktest.OpMulti}, testkit.Ops(rig.Proxy))
}

func TestAddsAreCombinedAndCallersLeaveAlone(t *testing.T) {
	ctx, rig, c := setUp(t)
	add(t, c, 1)
	rig.Proxy.Reset()
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpMulti))
	leaving, leave := context.WithCancel(ctx)
	sent := goAdd(leaving, c, 1)
	testkit.Receive(t, stalled)
	unsent, tooLarge := goAdd(leaving, c, 1000), goAdd(ctx, c, math.MaxInt64)
	var adds []*testkit.Future[int64]
	for range 4 {
		adds = append(adds, goAdd(ctx, counter.New(rig.Client, hits), 1))
	}
	awaitWaiting(t, c, 7)
	leave()
	require.ErrorIs(t, sent.Err(t), counter.ErrOutcomeUnknown)
	require.ErrorIs(t, unsent.Err(t), context.Canceled)
	require.NotErrorIs(t, unsent.Err(t), counter.ErrOutcomeUnknown)

	resume()
	require.ErrorIs(t, tooLarge.Err(t), counter.ErrOverflow)
	var values []int64
	for _, add := range adds {
		values = append(values, add.Value(t))
	}
	assert.ElementsMatch(t, []int64{3, 4, 5, 6}, values)
	assert.Len(t, rig.Proxy.Requests(), 2)
}

func TestAddThatIsCancelledDuringAnOutageIsNotApplied(t *testing.T) {
	ctx, rig, c := setUp(t)
	add(t, c, 1)
	rig.Proxy.Refuse()
	testkit.AwaitState(t, rig.Client, client.Suspended)
	patient := goAdd(ctx, c, 1)
	_, err := c.Add(testkit.Timeout(t, 20*time.Millisecond), 100)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NotErrorIs(t, err, counter.ErrOutcomeUnknown)
	rig.Proxy.Heal()
	assert.EqualValues(t, 2, patient.Value(t))

	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	testkit.Eventually(t, func(collect *assert.CollectT) {
		_, err := rig.Client.Multi(ctx, client.CheckOp(hits, client.AnyVersion))
		assert.NoError(collect, err)
	})
	assert.EqualValues(t, 3, add(t, c, 1))
}

func TestEachWriteIsLostInTurn(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		// The receipt twice, the node without and with its parent, and three transactions.
		for n := range 7 {
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				ctx, rig, c := setUp(t)
				var writes atomic.Int64
				sprung := drop(rig.Proxy, func(r zktest.Request) bool { return zktest.AnyWrite(r) && writes.Add(1) > int64(n) })
				assert.EqualValues(t, 5, add(t, c, 5))
				swapped, err := c.CompareAndSet(ctx, 5, 6)
				require.NoError(t, err)
				assert.True(t, swapped)
				require.NoError(t, c.Set(ctx, 9))
				testkit.Receive(t, sprung)
				_, stat, err := rig.Direct.Get(ctx, hits)
				require.NoError(t, err)
				assert.EqualValues(t, 3, stat.Version)
			})
		}
	}
}

func TestContendersGetDistinctValuesThroughLostReplies(t *testing.T) {
	ctx, rig, _ := setUp(t)
	const clients, adders, each = 4, 4, 15
	var (
		seen sync.Map
		all  sync.WaitGroup
	)
	for range clients {
		c := counter.New(zktest.Connect(t, rig.Proxy.ConnectString()), hits)
		for range adders {
			all.Go(func() {
				for i := range each {
					if i == each/2 {
						rig.Proxy.DropReply(zktest.Is(zktest.OpMulti))
					}
					value, err := c.Add(ctx, 1)
					assert.NoError(t, err)
					_, repeated := seen.LoadOrStore(value, true)
					assert.False(t, repeated, value)
				}
			})
		}
	}
	all.Wait()
	assert.EqualValues(t, clients*adders*each, get(t, counter.New(rig.Direct, hits)))
}

func TestFarWriterIsNotStarved(t *testing.T) {
	ctx, rig, far := setUp(t)
	rig.Proxy.Delay(10 * time.Millisecond)
	near := counter.New(rig.Direct, hits)
	total := add(t, near, 1)
	slow := goAdd(ctx, far, 1)
	for ; !slow.Returned(); total++ {
		add(t, near, 1)
	}
	require.NoError(t, slow.Err(t))
	assert.Equal(t, total+1, get(t, near))
}

func TestRememberedVersionDoesNotSurviveRecreation(t *testing.T) {
	ctx, rig, c := setUp(t)
	add(t, c, 100)
	require.NoError(t, rig.Direct.DeleteTree(ctx, hits))
	add(t, counter.New(rig.Direct, hits), 7) // the same version again
	assert.EqualValues(t, 8, add(t, c, 1))
}

func TestWrappedVersionIsStillCompared(t *testing.T) {
	ctx, rig, c := setUp(t)
	add(t, c, 5)
	_, err := rig.Client.Multi(ctx, c.SwapAt(-1)...)
	require.ErrorIs(t, err, client.ErrBadVersion)
	assert.EqualValues(t, 5, get(t, c))
}

func TestOverflowAndWrongWidthAreRefused(t *testing.T) {
	ctx, rig, wide := setUp(t)
	add(t, wide, math.MinInt64)
	_, err := wide.Add(ctx, -1)
	require.ErrorIs(t, err, counter.ErrOverflow)
	assert.EqualValues(t, math.MinInt64, add(t, wide, 0))

	narrow := counter.New(rig.Client, "/narrow", counter.WithInt32())
	add(t, narrow, math.MaxInt32)
	_, err = narrow.Add(ctx, 1)
	require.ErrorIs(t, err, counter.ErrOverflow)
	require.ErrorIs(t, narrow.Set(ctx, math.MinInt32-1), counter.ErrOverflow)

	for _, wrong := range []*counter.Counter{counter.New(rig.Client, "/narrow"), counter.New(rig.Client, hits, counter.WithInt32())} {
		_, err = wrong.Get(ctx)
		require.ErrorIs(t, err, counter.ErrMalformed)
		_, err = wrong.Add(ctx, 1)
		require.ErrorIs(t, err, counter.ErrMalformed)
		require.ErrorIs(t, wrong.Set(ctx, 1), counter.ErrMalformed)
	}
	assert.EqualValues(t, math.MaxInt32, get(t, narrow))
}

func TestObserveFollowsTheNode(t *testing.T) {
	var log testkit.Log
	ctx, rig, c := setUp(t, log.Option(slog.LevelWarn))
	values, other := c.Observe(ctx), counter.New(rig.Direct, hits)
	assert.Zero(t, testkit.Receive(t, values))
	add(t, other, 3)
	assert.EqualValues(t, 3, testkit.Receive(t, values))
	require.NoError(t, rig.Proxy.ExpireSessions(ctx))
	add(t, other, 1)
	assert.EqualValues(t, 4, testkit.Receive(t, values))

	_, err := rig.Direct.Set(ctx, hits, []byte("12"), client.AnyVersion)
	require.NoError(t, err)
	testkit.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, log.String(), "2 bytes") })
	require.NoError(t, rig.Direct.DeleteTree(ctx, hits))
	assert.Zero(t, testkit.Receive(t, values))
	add(t, other, 9)
	assert.EqualValues(t, 9, testkit.Receive(t, values))

	require.NoError(t, rig.Client.Close())
	testkit.Receive(t, values)
	_, open := <-values
	assert.False(t, open)
}

func TestIDsComeInBlocksAndNeverRepeat(t *testing.T) {
	ctx, rig, c := setUp(t)
	a, b := counter.NewIDs(rig.Client, hits, 2), counter.NewIDs(rig.Direct, hits, 2)
	var got []int64
	for _, ids := range []*counter.IDs{a, b, a, a, b, a} {
		id, err := ids.Next(ctx)
		require.NoError(t, err)
		got = append(got, id)
	}
	assert.Equal(t, []int64{1, 3, 2, 5, 4, 6}, got)

	require.NoError(t, rig.Direct.DeleteTree(ctx, hits))
	for range 5 {
		_, err := a.Next(ctx)
		require.ErrorIs(t, err, counter.ErrRewound)
	}
	require.NoError(t, c.Set(ctx, 100))
	id, err := a.Next(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 101, id)

	_, err = counter.NewIDs(rig.Client, hits, 0).Next(ctx)
	require.ErrorIs(t, err, client.ErrBadArguments)
}

func TestCounterOnAnotherRecipesParentIsNotReaped(t *testing.T) {
	ctx, rig, _ := setUp(t)
	writer := zktest.Connect(t, rig.Connect)
	add(t, counter.New(writer, hits), 1)
	add(t, counter.New(writer, "/stats"), 7)
	add(t, counter.New(writer, "/stats"), 1)
	require.NoError(t, writer.Close())
	require.NoError(t, rig.Direct.DeleteTree(ctx, hits))

	testkit.AwaitReaping(t, rig.Direct)
	assert.EqualValues(t, 8, get(t, counter.New(rig.Direct, "/stats")))
	testkit.AwaitChildren(t, rig.Direct, "/stats", 1)
}
