package queue_test

import (
	"context"
	"errors"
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

// putAtOnce has each of n callers put one item through a Queue of its own, and returns their errors.
func (f *fixture) putAtOnce(n int, item []byte, clients ...*client.Client) (errs []error) {
	var puts []*testkit.Future[any]
	for i := range n {
		puts = append(puts, testkit.Go(func() (any, error) { return nil, f.on(clients[i%len(clients)]).Put(f.ctx, item) }))
	}
	for _, put := range puts {
		errs = append(errs, put.Err(f.t))
	}
	return errs
}

func TestConcurrentPutsShareWrites(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		f.Proxy.Delay(20 * time.Millisecond)
		require.NoError(t, errors.Join(f.putAtOnce(500, nil, f.Client)...))
		assert.Equal(t, 500, f.length(f.direct))
		assert.Less(t, testkit.Count(f.Proxy, zktest.Is(zktest.OpMulti)), 50)
	})
}

func TestOneClientNeverPassesTheBound(t *testing.T) {
	f := setUp(t, queue.WithMaxBacklog(100))
	full := 0
	for _, err := range f.putAtOnce(2000, nil, f.Client, f.Client.Patient()) {
		if err != nil {
			require.ErrorIs(t, err, queue.ErrFull)
			full++
		}
	}
	assert.Equal(t, []int{100, 1900}, []int{f.length(f.direct), full})
}

func TestPutCountsWhatOthersHavePutAndTaken(t *testing.T) {
	f := setUp(t, queue.WithMaxBacklog(10_010))
	f.put(f.q, "a")
	f.put(f.direct, numbers(20)...)
	f.put(f.q, "b") // whose number shows that there is no ample room any more
	f.Proxy.Reset()
	f.put(f.q, "c")
	assert.Equal(t, []zktest.Op{zktest.OpExists, zktest.OpMulti}, testkit.Ops(f.Proxy))

	items, err := f.direct.TakeBatch(f.ctx, 23)
	require.NoError(t, err)
	require.NoError(t, f.direct.Ack(f.ctx, items...))
	f.put(f.q, "d")
	err = f.q.Put(f.ctx, make([][]byte, 10_010)...)
	require.ErrorContains(t, err, "it has 1 of 10010 items")
}

func TestPutsThatAreTooLargeTogetherGoApart(t *testing.T) {
	f := setUp(t)
	c := zktest.Connect(t, f.Connect, client.WithMaxRequestSize(4096))
	require.NoError(t, errors.Join(f.putAtOnce(200, []byte("small"), c)...))
	require.NoError(t, errors.Join(f.putAtOnce(10, make([]byte, 2000), c)...))
	assert.Equal(t, 210, f.length(f.direct))
}

func TestPutThatIsCancelledBeforeItsTurnIsNotApplied(t *testing.T) {
	f := setUp(t)
	var multis atomic.Int64
	stalled, resume := f.Proxy.Stall(func(r zktest.Request) bool { return r.Op == zktest.OpMulti && multis.Add(1) == 1 })
	ctx, cancel := context.WithCancel(f.ctx)
	data := []byte("sent")
	sent := testkit.Go(func() (any, error) { return nil, f.q.Put(ctx, data) })
	testkit.Receive(t, stalled)
	err := f.q.Put(testkit.Timeout(t, 20*time.Millisecond), []byte("waits"))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NotErrorIs(t, err, queue.ErrOutcomeUnknown)
	cancel()
	require.ErrorIs(t, sent.Err(t), queue.ErrOutcomeUnknown)
	clear(data)
	resume()
	f.put(f.q, "last")
	f.finish(f.direct, "sent", "last")
}
