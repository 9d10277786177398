package bench

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

// BenchmarkShards starts many workers at once, each on a client of its own. Then one more
// joins and leaves, and then the assigner leaves.
func BenchmarkShards(b *testing.B) {
	// ZooKeeper takes 60 connections from one address by default, and zktest lifts that limit.
	useFastServer(b)
	for _, size := range []struct{ shards, workers int }{{410, 10}, {4096, 100}} {
		b.Run(fmt.Sprintf("%d on %d", size.shards, size.workers), func(b *testing.B) {
			figures := make(map[string][]float64)
			for round := range 6 {
				for unit, value := range shardRound(b, size.shards, size.workers) {
					if round > 0 { // the first warms up
						figures[unit] = append(figures[unit], value)
					}
				}
			}
			b.ReportMetric(0, "ns/op")
			for unit, values := range figures {
				b.ReportMetric(median(values), unit)
			}
		})
	}
}

func shardRound(b *testing.B, shards, workers int) map[string]float64 {
	connect := zktest.Chroot(b)
	proxy, reader := zktest.NewProxy(b, connect), zktest.Connect(b, connect)
	defer reader.Close()
	var all sync.WaitGroup
	defer all.Wait()
	ctx, shutDown := context.WithCancel(b.Context())
	defer shutDown()

	var starts atomic.Int64
	running := make([]atomic.Int64, workers+1) // functions, by worker
	start, stop := make([]func(), workers+1), make([]func(), workers+1)
	for i := range start {
		c := zktest.Connect(b, proxy.ConnectString())
		ctx, cancel := context.WithCancel(ctx)
		stop[i], start[i] = cancel, func() {
			all.Go(func() {
				defer c.Close()
				assert.ErrorIs(b, shard.New(c, racePath, shards, fmt.Sprint(i)).Run(ctx, func(ctx context.Context, _ shard.Shard) error {
					starts.Add(1)
					running[i].Add(1)
					defer running[i].Add(-1)
					<-ctx.Done()
					return nil
				}), context.Canceled)
			})
		}
	}
	settled := func(among int) bool {
		var total, even int
		for i := range running {
			n := int(running[i].Load())
			total += n
			if n == shards/among || n == shards/among+1 {
				even++
			}
		}
		return total == shards && even == among
	}

	figures := make(map[string]float64)
	measure := func(event string, among int, act func()) {
		proxy.Reset()
		starts.Store(0)
		began := time.Now()
		act()
		for !settled(among) {
			time.Sleep(time.Millisecond)
			require.Less(b, time.Since(began), testkit.Patience, event)
		}
		figures[event+"-ms"] = float64(time.Since(began).Milliseconds())
		time.Sleep(time.Second) // until each new ticket is watched
		figures[event+"-starts"] = float64(starts.Load())
		// Leases are renewed and watches audited by the clock, whatever happens.
		routine := testkit.Count(proxy, zktest.Is(zktest.OpCheck, zktest.OpSetWatches))
		figures[event+"-requests"] = float64(len(proxy.Requests()) - routine)
	}
	measure("start", workers, func() {
		for _, start := range start[:workers] {
			start()
		}
	})
	measure("join", workers+1, start[workers])
	measure("leave", workers, stop[workers])

	began := time.Now()
	status, err := shard.Read(ctx, reader, racePath)
	require.NoError(b, err)
	figures["read-ms"] = float64(time.Since(began).Milliseconds())
	require.True(b, status.Settled())

	id, err := election.New(reader, racePath+"/assigner", "").Leader(ctx)
	require.NoError(b, err)
	assigner, err := strconv.Atoi(id)
	require.NoError(b, err)
	measure("assigner-leaves", workers-1, stop[assigner])
	return figures
}
