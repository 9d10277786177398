package queue_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/queue"
)

const kB = 1000

// received returns the bytes that the proxy's clients have received since its last reset.
func (f *fixture) received() int {
	_, received := f.Proxy.Traffic()
	return int(received)
}

// bytesPerItem has a Consume on each queue drain items of 1 kB, with jobs of about that length.
func (f *fixture) bytesPerItem(queues []*queue.Queue, items int, job time.Duration) int {
	f.t.Helper()
	for batch := range slices.Chunk(slices.Repeat([][]byte{make([]byte, kB)}, items), 500) {
		require.NoError(f.t, f.direct.Put(f.ctx, batch...))
	}
	f.Proxy.Delay(500 * time.Microsecond)
	f.Proxy.Reset()
	ctx, finish := context.WithCancel(f.t.Context())
	defer finish()
	var handled atomic.Int64
	var consumers sync.WaitGroup
	for _, q := range queues {
		consumers.Go(func() {
			err := q.Consume(ctx, func(context.Context, *queue.Item) error {
				if handled.Add(1) == int64(items) {
					finish()
				}
				time.Sleep(job/2 + rand.N(job))
				return nil
			})
			assert.ErrorIs(f.t, err, context.Canceled)
		})
	}
	consumers.Wait()
	assert.Zero(f.t, f.length(f.direct))
	f.t.Logf("%d bytes an item", f.received()/items)
	return f.received() / items
}

func TestCallsOfConsumeOnOneQueueReadEachItemOnce(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fixture) {
		assert.Less(t, f.bytesPerItem(slices.Repeat([]*queue.Queue{f.q}, 8), 500, time.Millisecond), 1800)
	})
}

func TestItemsDueTomorrowAreListedOnce(t *testing.T) {
	t.Parallel()
	const items, nameSize = 3000, 30
	for name, wait := range map[string]func(context.Context, *queue.Queue){
		"Consume": func(ctx context.Context, q *queue.Queue) {
			_ = q.Consume(ctx, func(context.Context, *queue.Item) error { return errPoison })
		},
		"Take in a loop": func(ctx context.Context, q *queue.Queue) {
			for ctx.Err() == nil {
				second, cancel := context.WithTimeout(ctx, time.Second)
				_, _ = q.Take(second)
				cancel()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, f *fixture) {
				require.NoError(t, f.direct.PutAt(f.ctx, time.Now().Add(24*time.Hour), make([][]byte, items)...))
				minute := func() int {
					f.Proxy.Reset()
					ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
					defer cancel()
					wait(ctx, f.q)
					t.Logf("%d bytes a minute", f.received())
					return f.received()
				}
				assert.Less(t, minute(), 2*items*nameSize)
				assert.Less(t, minute(), 60*kB)
			}, queue.WithDelays())
		})
	}
}
