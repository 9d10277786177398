package queue_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

const (
	jobs   = "/jobs"
	first  = "qn-0000000001" // the work directory has number 0
	claims = "/jobs/work/"
)

// A fixture is one queue, as seen through a proxy and directly.
type fixture struct {
	*testkit.Rig
	t         *testing.T
	ctx       context.Context
	q, direct *queue.Queue
	opts      []queue.Option
}

// setUp has a session so long that no receipt is removed during a test.
func setUp(t *testing.T, opts ...queue.Option) *fixture {
	t.Parallel()
	return newFixture(t, testkit.NewRig, opts)
}

// inVirtualTime is for a test whose counts would depend on how fast the machine is.
func inVirtualTime(t *testing.T, test func(*testing.T, *fixture), opts ...queue.Option) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t, testkit.NewMemoryRig, opts)) })
}

func newFixture(t *testing.T, newRig func(testing.TB, ...client.Option) *testkit.Rig, opts []queue.Option) *fixture {
	rig := newRig(t, client.WithSessionTimeout(10*time.Minute))
	return &fixture{rig, t, testkit.Context(t), queue.New(rig.Client, jobs, opts...), queue.New(rig.Direct, jobs, opts...), opts}
}

func (f *fixture) on(c *client.Client) *queue.Queue { return queue.New(c, jobs, f.opts...) }

func inBothLayouts(t *testing.T, test func(*testing.T, *fixture), opts ...queue.Option) {
	t.Parallel()
	t.Run("simple", func(t *testing.T) { test(t, setUp(t, opts...)) })
	t.Run("framed", func(t *testing.T) { test(t, setUp(t, append(slices.Clip(opts), queue.WithLockPath("/locks"))...)) })
}

func (f *fixture) put(q *queue.Queue, texts ...string) {
	f.t.Helper()
	var items [][]byte
	for _, text := range texts {
		items = append(items, []byte(text))
	}
	require.NoError(f.t, q.Put(f.ctx, items...))
}

// putRaw makes an item as another program would.
func (f *fixture) putRaw(stem, data string, opts ...client.CreateOption) {
	f.t.Helper()
	_, err := f.Direct.Create(f.ctx, jobs+"/"+stem, []byte(data), append(opts, client.WithMode(client.PersistentSequential), client.WithParents())...)
	require.NoError(f.t, err)
}

func (f *fixture) take(q *queue.Queue, want string) *queue.Item {
	f.t.Helper()
	item, err := q.Take(f.ctx)
	require.NoError(f.t, err)
	require.Equal(f.t, want, string(item.Data))
	return item
}

// finish takes and acknowledges.
func (f *fixture) finish(q *queue.Queue, want ...string) {
	f.t.Helper()
	for _, text := range want {
		require.NoError(f.t, f.take(q, text).Ack(f.ctx))
	}
}

func (f *fixture) length(q *queue.Queue) int {
	f.t.Helper()
	n, err := q.Len(f.ctx)
	require.NoError(f.t, err)
	return n
}

// wait starts a take through the proxy, and returns once it has found nothing.
func (f *fixture) wait() *testkit.Future[*queue.Item] {
	f.awaitIdlers(0)
	defer f.awaitIdlers(1)
	return testkit.Go(func() (*queue.Item, error) { return f.q.Take(f.ctx) })
}

// awaitNoClaims is for after a Nack, which does not wait for a slow server.
func (f *fixture) awaitNoClaims() {
	testkit.Eventually(f.t, func(c *assert.CollectT) { assert.Empty(c, f.claimNodes("q")) })
}

func nameOf(id string) string {
	name, _, _ := strings.Cut(id, "@")
	return name
}

func numbers(n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strconv.Itoa(i)
	}
	return texts
}

func TestItemsComeInOrderAndReturnToTheirPlace(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		taken := f.wait()
		f.put(f.direct, "a", "", "c", "d", "e", "f")
		a := taken.Value(t)
		assert.Equal(t, 1, a.Attempts)
		b := f.take(f.direct, "")
		f.finish(f.q, "c")

		require.NoError(t, f.q.Nack(a, b))
		f.awaitNoClaims()
		require.ErrorIs(t, context.Cause(a.Context()), queue.ErrReleased)
		require.ErrorIs(t, a.Ack(f.ctx), queue.ErrLost)
		again := f.take(f.direct, "a")
		assert.Equal(t, a.ID, again.ID)
		assert.Equal(t, 2, again.Attempts)
		require.ErrorIs(t, f.direct.Ack(f.ctx, again, again), client.ErrBadArguments)
		require.NoError(t, again.Ack(f.ctx))
		require.NoError(t, again.Nack())

		f.finish(f.q, "")
		f.finish(f.direct, "d")
		f.finish(f.q, "e", "f")
		assert.Zero(t, f.length(f.q))
	})
}

func TestLoneConsumerKeepsTheOrderThroughTakesThatTimeOut(t *testing.T) {
	f := setUp(t)
	texts, random := numbers(300), rand.New(rand.NewPCG(5, 6))
	f.put(f.direct, texts...)
	f.Proxy.Delay(time.Millisecond)
	for len(texts) > 0 {
		patience := testkit.Patience
		if random.IntN(3) == 0 {
			patience = time.Duration(random.IntN(3000)) * time.Microsecond
		}
		item, err := f.q.Take(testkit.Timeout(t, patience))
		if err != nil {
			require.ErrorIs(t, err, context.DeadlineExceeded)
			continue
		}
		require.Equal(t, texts[0], string(item.Data))
		require.Equal(t, 1, item.Attempts)
		require.NoError(t, item.Ack(f.ctx))
		texts = texts[1:]
	}
}

func TestLoneConsumerKeepsTheOrderWhenAnItemThatItHasReadIsDeleted(t *testing.T) {
	f := setUp(t)
	texts := numbers(100)
	f.put(f.direct, texts...)
	f.finish(f.q, texts[:4]...) // It has now read the next three.
	require.NoError(t, f.Direct.Delete(f.ctx, jobs+"/qn-0000000005", client.AnyVersion))
	items, err := f.q.TakeBatch(f.ctx, 10)
	require.NoError(t, err)
	require.Len(t, items, 10)
	assert.Equal(t, "5", string(items[0].Data))
	f.finish(f.q, texts[15:]...)
}

// Giving a claim back takes longer here than a release waits for it.
func TestLoneConsumerKeepsTheOrderOnASlowLink(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewMemory(t)
		q := queue.New(server.Connect(t, client.WithSessionTimeout(10*time.Minute)), jobs)
		texts := numbers(10)
		for _, text := range texts {
			require.NoError(t, q.Put(t.Context(), []byte(text)))
		}
		server.Delay(400 * time.Millisecond)
		for i, text := range texts {
			item, err := q.Take(testkit.Timeout(t, time.Duration(i)*100*time.Millisecond))
			if err != nil {
				item, err = q.Take(t.Context())
			}
			require.NoError(t, err)
			require.Equal(t, text, string(item.Data))
			require.NoError(t, item.Ack(t.Context()))
		}
	})
}

func TestUrgentItemsOvertakeALongBacklogWithNoListing(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		f.put(f.direct, numbers(2000)...)
		f.finish(f.q, "0")
		for i, text := range numbers(20)[1:] {
			if i == 1 { // The first new item has made it list once more, and subscribe.
				f.Proxy.Reset()
			}
			require.NoError(t, f.direct.PutPriority(f.ctx, -1, []byte("urgent")))
			f.finish(f.q, "urgent", text)
		}
		assert.Zero(t, testkit.Count(f.Proxy, zktest.Is(zktest.OpChildren)))
	}, queue.WithPriorities())
}

func TestConsumerThatOthersHaveOutrunCatchesUpCheaply(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		f.put(f.direct, append(numbers(1001), "last")...)
		f.finish(f.q, "0")
		items, err := f.direct.TakeBatch(f.ctx, 1000)
		require.NoError(t, err)
		require.NoError(t, f.direct.Ack(f.ctx, items...))
		f.Proxy.Reset()
		f.finish(f.q, "last")
		assert.Less(t, f.received(), 15*1000)
		assert.Less(t, len(f.Proxy.Requests()), 40)
	})
}

func TestBatchesOfLargeItemsReadEachOnce(t *testing.T) {
	f := setUp(t)
	const items, size = 100, 100_000
	for range items {
		require.NoError(t, f.direct.Put(f.ctx, make([]byte, size)))
	}
	assert.Len(t, drain(t, []*queue.Queue{f.q}, items, 100), items)
	_, received := f.Proxy.Traffic()
	assert.Less(t, received, int64(2*items*size))
}

func TestRequestCounts(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		multis, listings := zktest.Is(zktest.OpMulti), func(r zktest.Request) bool {
			return r.Op == zktest.OpChildren && strings.HasSuffix(r.Path, jobs)
		}
		texts := numbers(300)
		f.put(f.q, texts[0])
		f.Proxy.Reset()
		f.put(f.q, texts[1:]...)
		assert.Equal(t, []zktest.Op{zktest.OpMulti}, testkit.Ops(f.Proxy))

		f.Proxy.Reset()
		f.finish(f.q, texts[:64]...)
		assert.Equal(t, 2*64, testkit.Count(f.Proxy, multis))
		assert.Less(t, len(f.Proxy.Requests()), 2*64+24, "it checks and reads ever more at once")
		assert.Equal(t, 1, testkit.Count(f.Proxy, listings))

		f.Proxy.Reset()
		items, err := f.q.TakeBatch(f.ctx, 100)
		require.NoError(t, err)
		require.Len(t, items, 100)
		assert.Equal(t, "163", string(items[99].Data))
		require.NoError(t, f.q.Ack(f.ctx, items...))
		assert.Equal(t, 2, testkit.Count(f.Proxy, multis))
		assert.Zero(t, testkit.Count(f.Proxy, listings))
		assert.Zero(t, testkit.Count(f.Proxy, zktest.Is(zktest.OpDelete, zktest.OpCreate, zktest.OpExists)))
		assert.Zero(t, testkit.Count(f.Proxy, zktest.Is(zktest.OpAddWatch)), "a busy consumer is sent no events")
	})
}

func TestCompetingConsumersShareTheItemsWithoutFightingOverEach(t *testing.T) {
	f := setUp(t)
	const total = 400
	f.put(f.direct, numbers(total)...)
	var queues []*queue.Queue
	for range 4 {
		queues = append(queues, queue.New(zktest.Connect(t, f.Proxy.ConnectString()), jobs))
	}
	deliveries := drain(t, queues, total, 1)
	assert.Len(t, deliveries, total)
	for id, n := range deliveries {
		assert.Equal(t, 1, n, id)
	}
	assert.Less(t, testkit.Count(f.Proxy, zktest.Is(zktest.OpMulti)), 3*total, "each needs two")
}

func TestBacklogIsBounded(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		f.put(f.q, "a", "b")
		require.ErrorIs(t, f.direct.Put(f.ctx, nil, nil), queue.ErrFull)
		f.put(f.direct, "c")
		require.ErrorIs(t, f.q.Put(f.ctx, nil), queue.ErrFull)
		f.finish(f.q, "a")
		f.put(f.q, "d")
		assert.Equal(t, 3, f.length(f.q))
	}, queue.WithMaxBacklog(3))
}

func TestDefaultBoundAndBadArguments(t *testing.T) {
	f := setUp(t)
	err := f.q.Put(f.ctx, make([][]byte, 50_001)...)
	require.ErrorIs(t, err, queue.ErrFull)
	require.ErrorContains(t, err, "of 50000 items")

	f.Proxy.Reset()
	require.ErrorIs(t, queue.New(f.Client, "jobs").Put(f.ctx, nil), client.ErrInvalidPath)
	_, takeErr := f.q.TakeBatch(f.ctx, 0)
	handle := func(context.Context, *queue.Item) error { return nil }
	for _, err := range []error{
		takeErr,
		f.q.PutPriority(f.ctx, 1, nil),
		f.q.PutAt(f.ctx, time.Now(), nil),
		f.q.Ack(f.ctx, &queue.Item{}),
		f.q.Nack(nil),
		f.q.Nack(&queue.Item{}),
		new(queue.Item).Ack(f.ctx),
		f.q.Consume(f.ctx, handle, queue.WithConcurrency(0)),
		f.q.Consume(f.ctx, handle, queue.WithDeadLetter(f.q, 1)),
		f.q.Consume(f.ctx, handle, queue.WithDeadLetter(queue.New(f.Direct, "/dead"), 1)),
		queue.New(f.Client, jobs, queue.WithMaxBacklog(0)).Put(f.ctx, nil),
		queue.New(f.Client, jobs, queue.WithLockPath(jobs)).Put(f.ctx, nil),
		queue.New(f.Client, jobs, queue.WithDelays(), queue.WithPriorities()).Put(f.ctx, nil),
	} {
		require.ErrorIs(t, err, client.ErrBadArguments)
	}
	assert.Empty(t, f.Proxy.Requests())

	f.put(f.q, "raw")
	_, err = queue.New(f.Client, jobs, queue.WithLockPath("/locks")).Take(f.ctx)
	require.ErrorIs(t, err, queue.ErrIncompatible)
}

func TestWhateverCanBePutCanBeTaken(t *testing.T) {
	f := setUp(t)
	largest := make([]byte, client.DefaultMaxRequestSize-16<<10)
	require.ErrorIs(t, f.q.Put(f.ctx, append(largest, 0)), queue.ErrTooLarge)
	require.ErrorIs(t, f.q.Put(f.ctx, largest, largest), queue.ErrTooLarge)
	assert.Empty(t, f.Proxy.Requests())

	for range 2 {
		require.NoError(t, f.direct.Put(f.ctx, largest))
	}
	for range 2 {
		items, err := f.direct.TakeBatch(f.ctx, 10)
		require.NoError(t, err)
		require.Len(t, items, 1)
		require.NoError(t, items[0].Ack(f.ctx))
	}
}

func TestPriorities(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		for _, priority := range []int32{10, -1, 300, -20} {
			require.NoError(t, f.direct.PutPriority(f.ctx, priority, fmt.Append(nil, priority)))
		}
		f.put(f.direct, "0")
		f.finish(f.q, "-20", "-1")
		require.NoError(t, f.direct.PutPriority(f.ctx, -5, []byte("urgent"), []byte("too")))
		f.finish(f.q, "urgent", "too", "0", "10", "300")
	}, queue.WithPriorities())
}

func TestDelays(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		require.NoError(t, f.direct.PutAt(f.ctx, time.Now().Add(time.Hour), []byte("later")))
		taken := f.wait()
		due := time.Now().Add(300 * time.Millisecond)
		require.NoError(t, f.direct.PutAt(f.ctx, due, []byte("soon")))
		assert.Equal(t, "soon", string(taken.Value(t).Data))
		assert.False(t, time.Now().Before(due))
		f.put(f.direct, "now")
		f.finish(f.q, "now")
		_, err := f.q.Take(testkit.Timeout(t, 50*time.Millisecond))
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}, queue.WithDelays())
}

func TestMalformedItemIsReportedAndKept(t *testing.T) {
	f := setUp(t, queue.WithLockPath("/locks"))
	f.put(f.q, "a")
	for _, bad := range []string{"no header", "\x00\x01\x00\x01\x01\xff\xff\xff\xffhi\x02"} {
		f.putRaw("queue-", bad)
	}
	f.put(f.q, "b")
	f.finish(f.q, "a")
	for range 2 {
		_, err := f.q.Take(f.ctx)
		require.ErrorIs(t, err, queue.ErrMalformed)
	}
	f.finish(f.q, "b")
	f.put(f.q, "c")
	f.finish(f.q, "c")
	assert.Equal(t, 2, f.length(f.q))
}

func TestNodeWithManyItemsIsSplitInPlace(t *testing.T) {
	f := setUp(t, queue.WithLockPath("/locks"))
	f.put(f.q, "before")
	texts, frame := numbers(105), []byte{0, 1, 0, 1}
	for _, text := range texts {
		frame = append(append(frame, 1, 0, 0, 0, byte(len(text))), text...)
	}
	f.putRaw("queue-", string(append(frame, 2)))
	f.put(f.q, "after")
	f.finish(f.direct, slices.Concat([]string{"before"}, texts, []string{"after"})...)
}

func TestReadOnlyItemIsReportedAndKept(t *testing.T) {
	f := setUp(t)
	f.put(f.direct, "a")
	f.putRaw("qn-", "read-only", client.WithNodeACL(client.WorldACL(client.PermRead)))
	f.put(f.direct, "b")
	_, err := f.q.TakeBatch(f.ctx, 3)
	require.ErrorIs(t, err, queue.ErrMalformed)
	require.ErrorIs(t, err, client.ErrNoAuth)
	f.finish(f.q, "a", "b")
	assert.Equal(t, 1, f.length(f.q))
}

func TestIDThatReadsAsADueTimeIsReported(t *testing.T) {
	f := setUp(t, queue.WithLockPath("/locks"))
	for _, id := range []string{"100000000042", "FF", "order-7", "1"} {
		f.putRaw("queue-|"+id+"|", fmt.Sprintf("\x00\x01\x00\x01\x01\x00\x00\x00%c%s\x02", len(id), id))
	}
	_, err := f.q.Take(f.ctx)
	require.ErrorIs(t, err, queue.ErrMalformed)
	require.ErrorContains(t, err, "WithDelays")
	f.finish(f.q, "FF", "order-7", "1")
}

func TestWhateverIsTakenCanBeAcknowledged(t *testing.T) {
	f := setUp(t)
	c := zktest.Connect(t, f.Connect, client.WithMaxRequestSize(40_000))
	q := queue.New(c, "/"+strings.Repeat("j", 230))
	f.put(q, numbers(40)...)
	items, err := q.TakeBatch(f.ctx, 40)
	require.NoError(t, err)
	require.NoError(t, q.Ack(f.ctx, items...))
	assert.Len(t, items, 20, "all 40 fit in a claim, but not in an acknowledgement")
}

func TestLenCatchesUpBeforeItLists(t *testing.T) {
	f := setUp(t)
	f.put(f.direct, "a")
	assert.Equal(t, 1, f.length(f.q))
	assert.Equal(t, []zktest.Op{zktest.OpCheck, zktest.OpChildren}, testkit.Ops(f.Proxy))
}

// drain has each queue take and acknowledge until total items are done, and
// returns how often each was delivered.
func drain(t *testing.T, queues []*queue.Queue, total, batch int) map[string]int {
	ctx, finish := context.WithCancel(t.Context())
	defer finish()
	var (
		done      atomic.Int64
		consumers sync.WaitGroup
		mu        sync.Mutex
	)
	deliveries := make(map[string]int)
	for _, q := range queues {
		consumers.Go(func() {
			defer finish()
			for {
				items, err := q.TakeBatch(ctx, batch)
				if ctx.Err() != nil || !assert.NoError(t, err) || !assert.NoError(t, q.Ack(ctx, items...)) {
					return
				}
				mu.Lock()
				for _, item := range items {
					deliveries[item.ID]++
				}
				mu.Unlock()
				if done.Add(int64(len(items))) >= int64(total) {
					return
				}
			}
		})
	}
	consumers.Wait()
	return deliveries
}

func TestTryTakeWaitsForNothing(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		isEmpty := func() {
			t.Helper()
			_, err := f.q.TryTake(f.ctx)
			require.ErrorIs(t, err, queue.ErrEmpty)
		}
		isEmpty()
		require.NoError(t, f.q.PutAt(f.ctx, time.Now().Add(time.Hour), []byte("later")))
		f.put(f.q, "now")
		item, err := f.q.TryTake(f.ctx)
		require.NoError(t, err)
		assert.Equal(t, "now", string(item.Data))
		isEmpty()

		taken := f.wait()
		isEmpty()
		require.NoError(t, item.Nack())
		require.ErrorIs(t, item.Err(), queue.ErrReleased)
		require.NoError(t, taken.Value(t).Err())
	}, queue.WithDelays())
}

func TestTryTakeSeesANewItemBehindALongBacklog(t *testing.T) {
	f := setUp(t, queue.WithDelays())
	require.NoError(t, f.q.PutAt(f.ctx, time.Now().Add(time.Hour), make([][]byte, 5000)...))
	for range 3 {
		f.put(f.q, "now")
		item, err := f.q.TryTake(f.ctx)
		require.NoError(t, err)
		require.NoError(t, item.Ack(f.ctx))
	}
}

func TestTryTakeCatchesUpBeforeItFindsNothing(t *testing.T) {
	f := setUp(t)
	stalled, resume := f.Proxy.Stall(zktest.Is(zktest.OpCheck))
	tried := testkit.Go(func() (*queue.Item, error) { return f.q.TryTake(f.ctx) })
	testkit.Receive(t, stalled)
	f.put(f.direct, "a") // as if the server learned of it only now
	resume()
	assert.Equal(t, "a", string(tried.Value(t).Data))
}
