package queue_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

// BenchmarkDrain has four clients empty a queue of 100-byte items.
func BenchmarkDrain(b *testing.B) {
	for _, run := range []struct{ backlog, batch int }{{5000, 1}, {5000, 100}, {50_000, 1}} {
		b.Run(fmt.Sprintf("backlog=%d/batch=%d", run.backlog, run.batch), func(b *testing.B) {
			connect := zktest.Chroot(b)
			queues := make([]*queue.Queue, 4)
			for i := range queues {
				queues[i] = queue.New(zktest.Connect(b, connect), "/jobs")
			}
			for b.Loop() {
				b.StopTimer()
				for range run.backlog / 1000 {
					require.NoError(b, queues[0].Put(b.Context(), slices.Repeat([][]byte{make([]byte, 100)}, 1000)...))
				}
				b.StartTimer()
				drain(b, queues, run.backlog, run.batch)
			}
			b.ReportMetric(float64(b.N*run.backlog)/b.Elapsed().Seconds(), "items/s")
		})
	}
}

// drain has each queue take and acknowledge until total items are done, and
// returns how often each was delivered.
func drain(t testing.TB, queues []*queue.Queue, total, batch int) map[string]int {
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
