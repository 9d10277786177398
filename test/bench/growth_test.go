package bench

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

// BenchmarkBacklog drains whole queues, so that an item's cost has its share of
// the listings in it.
func BenchmarkBacklog(b *testing.B) {
	drain := func(items int) float64 {
		r := race{clients: 4, workers: 4, items: items, limit: time.Hour}
		return 1e6 / r.heat(b, nil, func(h heat) float64 {
			h.fill([]queue.Option{queue.WithMaxBacklog(items)})
			return docentDrain(1, nil)(h)
		})
	}
	var short, long []float64
	for range 3 {
		short, long = append(short, drain(backlog)), append(long, drain(10*backlog))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(short), "µs/item-of-5000")
	b.ReportMetric(median(long), "µs/item-of-50000")
	b.ReportMetric(median(long)/median(short), "ratio")
}

// BenchmarkHolds weighs 10,000 holds on one client, and counts their renewals.
func BenchmarkHolds(b *testing.B) {
	const holds, timeout = 10_000, 8 * time.Second
	proxy := zktest.NewProxy(b, zktest.Chroot(b))
	c := zktest.Connect(b, proxy.ConnectString(), client.WithSessionTimeout(timeout))
	before := memoryInUse()
	all := make([]*lock.Hold, holds)
	for i := range all {
		var err error
		all[i], err = lock.NewKeyed(c, "/k", strconv.Itoa(i)).Acquire(b.Context())
		require.NoError(b, err)
	}
	time.Sleep(time.Second) // until each is watched
	proxy.Reset()
	time.Sleep(timeout)

	b.ReportMetric(0, "ns/op")
	renewals := testkit.Count(proxy, zktest.Is(zktest.OpCheck))
	b.ReportMetric(float64(renewals), "renewal-writes/session-timeout")
	b.ReportMetric(float64(len(proxy.Requests())-renewals), "other-requests") // an audit of the watches, if one is due
	b.ReportMetric(float64(memoryInUse()-before)/holds, "B/hold")
	for _, hold := range all {
		require.NoError(b, hold.Err())
	}
}

func memoryInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}
