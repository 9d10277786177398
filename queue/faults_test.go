package queue_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

func TestEachWriteIsLostInTurn(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		// Four creates make the queue and a receipt; then put, claim, return, claim, acknowledge.
		for n := range 9 {
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				f := setUp(t)
				var writes atomic.Int64
				sprung := drop(f.Proxy, func(r zktest.Request) bool { return zktest.AnyWrite(r) && writes.Add(1) > int64(n) })
				f.put(f.q, "a", "b")
				assert.Equal(t, 2, f.length(f.direct))
				item := f.take(f.q, "a")
				require.NoError(t, item.Nack())
				f.awaitNoClaims()
				items, err := f.q.TakeBatch(f.ctx, 5)
				require.NoError(t, err)
				require.Len(t, items, 2)
				assert.Equal(t, []int{2, 1}, []int{items[0].Attempts, items[1].Attempts})
				require.NoError(t, f.q.Ack(f.ctx, items...))
				testkit.Receive(t, sprung)
				assert.Zero(t, f.length(f.direct))
			})
		}
	}
}

func TestPutIsNotRepeatedWhenItsItemIsAlreadyConsumed(t *testing.T) {
	f := setUp(t)
	f.Proxy.DropReply(zktest.Is(zktest.OpMulti))
	inquiring, resume := f.Proxy.Stall(zktest.Is(zktest.OpSet))
	put := testkit.Go(func() (any, error) { return nil, f.q.Put(f.ctx, []byte("a")) })
	testkit.Receive(t, inquiring)
	f.finish(f.direct, "a")
	resume()
	require.NoError(t, put.Err(t))
	assert.Zero(t, f.length(f.direct))
}

func TestDeadConsumersItemWakesAnother(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, f *fixture) {
		f.put(f.direct, "a")
		dying := f.take(f.direct, "a")
		taken := f.wait()
		require.NoError(t, f.Direct.Close())
		assert.Equal(t, 2, taken.Value(t).Attempts)
		require.ErrorIs(t, context.Cause(dying.Context()), queue.ErrLost)
	})
}

func TestConsumerWhoseSessionExpiredCannotAcknowledge(t *testing.T) {
	f := setUp(t)
	f.put(f.direct, "a")
	stale := f.take(f.q, "a")
	waiting := f.wait()
	require.NoError(t, f.Proxy.ExpireSessions(f.ctx))
	testkit.Receive(t, stale.Context().Done())
	again := waiting.Value(t)
	require.ErrorIs(t, stale.Ack(f.ctx), queue.ErrLost)
	require.NoError(t, again.Ack(f.ctx))
}

// The old consumer's transaction is on its way when its claim is replaced.
func TestLateWriteLeavesAnothersClaimAlone(t *testing.T) {
	t.Parallel()
	for replacement, replace := range map[string]func(*fixture){
		"by Docent": func(f *fixture) {
			require.NoError(f.t, f.Direct.Delete(f.ctx, claims+first, client.AnyVersion))
			f.take(f.direct, "a")
		},
		"as by Curator": func(f *fixture) {
			require.NoError(f.t, f.Direct.Delete(f.ctx, claims+first, client.AnyVersion))
			_, err := f.Direct.Create(f.ctx, claims+first, nil, client.WithMode(client.Ephemeral))
			require.NoError(f.t, err)
		},
		"in a new queue": func(f *fixture) {
			require.NoError(f.t, f.Direct.DeleteTree(f.ctx, jobs))
			f.put(f.direct, "other")
			require.Contains(f.t, f.take(f.direct, "other").ID, first)
		},
	} {
		for _, write := range []string{"Ack", "Nack"} {
			t.Run(write+" "+replacement, func(t *testing.T) {
				f := setUp(t)
				f.put(f.direct, "a")
				item := f.take(f.q, "a")
				stalled, resume := f.Proxy.Stall(zktest.Is(zktest.OpMulti))
				late := testkit.Go(func() (any, error) {
					if write == "Ack" {
						return nil, item.Ack(f.ctx)
					}
					return nil, item.Nack()
				})
				testkit.Receive(t, stalled)
				replace(f)
				resume()
				err := late.Err(t)
				if write == "Ack" {
					require.ErrorIs(t, err, queue.ErrLost)
				}
				// This waits until the session is done with the old claim.
				session, err := f.Client.Session(f.ctx)
				require.NoError(t, err)
				_, err = session.CreateNode(f.ctx, claims+first, nil)
				require.ErrorIs(t, err, client.ErrNodeExists)
				assert.Equal(t, 1, f.length(f.direct))
			})
		}
	}
}

func TestDeletedClaimEndsTheContextAndFreesTheItem(t *testing.T) {
	f := setUp(t)
	f.put(f.q, "a")
	item := f.take(f.q, "a")
	require.NoError(t, f.Direct.Delete(f.ctx, claims+first, client.AnyVersion))
	testkit.Receive(t, item.Context().Done())
	again := f.take(f.q, "a")
	_, err := f.Client.Multi(f.ctx, item.Guard())
	require.ErrorIs(t, err, queue.ErrLost)
	require.ErrorIs(t, item.Nack(), queue.ErrLost)
	require.NoError(t, again.Ack(f.ctx))
}

func TestClaimOnAnItemThatWentIsGivenUp(t *testing.T) {
	f := setUp(t, queue.WithLockPath("/locks"))
	f.put(f.q, "a")
	item := f.take(f.q, "a")
	require.NoError(t, f.Direct.Delete(f.ctx, jobs+"/"+nameOf(item.ID), client.AnyVersion))
	require.ErrorIs(t, item.Ack(f.ctx), queue.ErrLost)
	testkit.AwaitChildren(t, f.Direct, "/locks", 0)
}

func TestWhatWasReadDoesNotSurviveTheQueue(t *testing.T) {
	f := setUp(t)
	f.put(f.direct, "old 1", "old 2", "old 3")
	f.finish(f.q, "old 1")
	require.NoError(t, f.Direct.DeleteTree(f.ctx, jobs))
	f.put(f.direct, "new 1", "new 2", "new 3")
	f.finish(f.q, "new 1", "new 2", "new 3")
}

func TestCancelledTakeLeavesNoClaim(t *testing.T) {
	f := setUp(t)
	f.put(f.direct, "a")
	ctx, cancel := context.WithCancel(f.ctx)
	stalled, resume := f.Proxy.Stall(zktest.Is(zktest.OpMulti))
	taken := testkit.Go(func() (*queue.Item, error) { return f.q.Take(ctx) })
	testkit.Receive(t, stalled)
	cancel()
	require.ErrorIs(t, taken.Err(t), context.Canceled)
	resume()
	require.NoError(t, f.Client.Sync(f.ctx, "/"))
	f.finish(f.direct, "a")
}

func TestDrainedQueueIsReaped(t *testing.T) {
	f := setUp(t)
	q := queue.New(zktest.Connect(t, f.Connect, client.WithSessionTimeout(10*time.Second)), jobs)
	f.put(q, "a")
	f.finish(q, "a")
	testkit.AwaitChildren(t, f.Direct, "/", 0)
}

func TestCloseWakesATake(t *testing.T) {
	f := setUp(t)
	taken := f.wait()
	require.NoError(t, f.Client.Close())
	require.ErrorIs(t, taken.Err(t), client.ErrClosed)
}

// abandonAck leaves an acknowledgement on its way, until resume is called.
func (f *fixture) abandonAck(item *queue.Item) (resume func()) {
	ctx, cancel := context.WithCancel(f.ctx)
	stalled, resume := f.Proxy.Stall(zktest.Is(zktest.OpMulti))
	ack := testkit.Go(func() (any, error) { return nil, item.Ack(ctx) })
	testkit.Receive(f.t, stalled)
	cancel()
	require.ErrorIs(f.t, ack.Err(f.t), queue.ErrOutcomeUnknown)
	return resume
}

func TestAckThatLandsAfterItsCallerLeft(t *testing.T) {
	f := setUp(t)
	f.put(f.q, "a", "b", "c")
	a, b, c := f.take(f.q, "a"), f.take(f.q, "b"), f.take(f.q, "c")
	f.abandonAck(a)()
	testkit.Receive(t, a.Context().Done())
	require.Equal(t, queue.ErrReleased, context.Cause(a.Context()))
	require.NoError(t, a.Ack(f.ctx))

	resume := f.abandonAck(b)
	again := testkit.Go(func() (any, error) { return nil, f.q.Ack(f.ctx, b, c) })
	resume()
	require.NoError(t, again.Err(t))
	require.Equal(t, queue.ErrReleased, context.Cause(b.Context()))
	assert.Zero(t, f.length(f.direct))
}

func TestAckThatWasAppliedIsNeverCalledLost(t *testing.T) {
	f := setUp(t)
	f.put(f.q, "a")
	item := f.take(f.q, "a")
	f.Proxy.DropReply(zktest.Is(zktest.OpMulti))
	inquiring, resume := f.Proxy.Stall(zktest.Is(zktest.OpSet))
	ack := testkit.Go(func() (any, error) { return nil, item.Ack(item.Context()) })
	testkit.Receive(t, inquiring)
	require.NoError(t, f.Proxy.ExpireSessions(f.ctx))
	resume()
	for _, err := range []error{ack.Err(t), item.Ack(f.ctx)} {
		require.ErrorIs(t, err, queue.ErrOutcomeUnknown)
		require.NotErrorIs(t, err, queue.ErrLost)
	}
	assert.Zero(t, f.length(f.direct))
}

func TestSplitIsLost(t *testing.T) {
	t.Parallel()
	for name, drop := range testkit.Drops {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, queue.WithLockPath("/locks"))
			f.putRaw("queue-", "\x00\x01\x00\x01\x01\x00\x00\x00\x01a\x01\x00\x00\x00\x01b\x02")
			sprung := drop(f.Proxy, zktest.Is(zktest.OpMulti))
			a := f.take(f.q, "a")
			testkit.Receive(t, sprung)
			assert.Equal(t, 1, a.Attempts)
			assert.Equal(t, 2, f.length(f.direct))
			f.finish(f.q, "b")
			require.NoError(t, a.Ack(f.ctx))
			assert.Zero(t, f.length(f.direct))
		})
	}
}

func TestTakeDoesNotWrapACancelCause(t *testing.T) {
	t.Parallel()
	for _, op := range []zktest.Op{zktest.OpChildren, zktest.OpGet, zktest.OpCreate, zktest.OpExists, zktest.OpMulti} {
		t.Run(op.String(), func(t *testing.T) {
			f := setUp(t)
			f.put(f.direct, "a")
			ctx, cancel := context.WithCancelCause(f.ctx)
			stalled, resume := f.Proxy.Stall(zktest.Is(op))
			defer resume()
			taken := testkit.Go(func() (*queue.Item, error) { return f.q.Take(ctx) })
			testkit.Receive(t, stalled)
			cancel(queue.ErrMalformed)
			require.ErrorIs(t, taken.Err(t), context.Canceled)
			require.NotErrorIs(t, taken.Err(t), queue.ErrMalformed)
		})
	}
}

func TestTryTakeBesideAWaiterHeedsTheRetryLimit(t *testing.T) {
	t.Parallel()
	ctx, rig := testkit.Context(t), testkit.NewRig(t, testkit.NoRetries)
	q := queue.New(rig.Client, jobs)
	stalled, resume := rig.Proxy.Stall(zktest.Is(zktest.OpAddWatch))
	defer resume()
	testkit.Go(func() (any, error) {
		return nil, q.Consume(ctx, func(context.Context, *queue.Item) error { return nil })
	})
	testkit.Receive(t, stalled)

	tried := testkit.Go(func() (*queue.Item, error) { return q.TryTake(ctx) })
	rig.Proxy.Refuse()
	require.ErrorIs(t, tried.Err(t), client.ErrConnectionLost)
}
