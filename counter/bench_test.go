package counter_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/zktest"
)

func BenchmarkAddBy64AddersOn4Clients(b *testing.B) {
	connect := zktest.Chroot(b)
	counters := make([]*counter.Counter, 4)
	for i := range counters {
		counters[i] = counter.New(zktest.Connect(b, connect), hits)
	}
	var (
		started atomic.Int64
		adders  sync.WaitGroup
	)
	b.ResetTimer()
	for i := range 64 {
		adders.Go(func() {
			for started.Add(1) <= int64(b.N) {
				_, err := counters[i%len(counters)].Add(b.Context(), 1)
				assert.NoError(b, err)
			}
		})
	}
	adders.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "adds/s")
}
