package bench

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

var rounds = flag.Int("rounds", 3, "runs of each entrant, of which the median counts")

const (
	racePath = "/race"
	link     = 10 * time.Millisecond // round trip
	lap      = 2 * time.Second
	backlog  = 5000
	itemSize = 100
)

// A race is one workload, and everyone who runs it.
type race struct {
	name             string
	roundTrip        time.Duration // added to loopback
	clients, workers int
	items            int
	limit            time.Duration
	rounds           int     // if not those of the flag
	target           float64 // times the best peer; zero if there is none
	trips            float64 // the fewest round trips, one after another, that an operation can take

	docent, curator, driver, floor entrant
}

// An entrant runs a heat, and returns operations a second.
type entrant func(heat) float64

// A heat is one run of one entrant, on a fresh tree.
type heat struct {
	*testing.B
	race
	direct, servers string // to set up, and to race on
	java            *curatortest.Peer
}

var races = []race{
	lockRace("Lock cycle, one client, 10 ms link", link, 1, 1, 1.4),
	lockRace("Lock cycle, 8 clients contending, 10 ms link", link, 8, 8, 1.7),
	lockRace("Lock cycle, one client, loopback", 0, 1, 1, 1.15),
	lockRace("Lock cycle, 500 goroutines on 4 clients, loopback", 0, 4, 500, 1.15),
	{name: "First acquire on an idle client, 10 ms link", roundTrip: link, clients: 1, limit: time.Second, target: 1, trips: 2,
		docent: docentFirstAcquire, curator: curator("first"), driver: driverFirstAcquire},
	{name: "Counter, one adder, 10 ms link", roundTrip: link, clients: 1, workers: 1, limit: lap, target: 1.8, trips: 1,
		docent: docentAdd, curator: curator("add")},
	{name: "Counter, 64 adders on 4 clients, loopback", clients: 4, workers: 64, limit: lap, target: 10, trips: 1.0 / 16,
		docent: docentAdd, curator: curator("add")},
	drainRace("Drain a queue one by one, against SimpleDistributedQueue", 1, 3, "poll"),
	drainRace("Drain in batches of 100, against SimpleDistributedQueue", 100, 10, "poll"),
	drainRace("Drain a queue one by one, against DistributedQueue with a lock path", 1, 0, "consume", withLockPath),
	consumeRace(),
}

// BenchmarkRaces prints the table of docs/performance.md.
func BenchmarkRaces(b *testing.B) {
	java := curatortest.Start(b, useFastServer(b), "testdata/BenchPeer.java")
	warmUp(b, java)
	fmt.Print("\n", table(runAll(b, slices.Concat(races, recipeRaces), java)), "\n")
}

// useFastServer starts the server of every heat. Test JVMs are set to start fast, but
// those from here on are to run fast.
func useFastServer(b *testing.B) string { return useFastServers(b, 1) }

func useFastServers(b *testing.B, n int, opts ...zktest.Option) string {
	b.Setenv("_JAVA_OPTIONS", "-XX:TieredStopAtLevel=4 -Xms512m")
	server := zktest.NewEnsemble(b, n, opts...).ConnectString()
	b.Setenv("ZKTEST_SERVERS", server)
	return server
}

func runAll(b *testing.B, races []race, java *curatortest.Peer) (results []result) {
	for _, r := range races {
		b.Run(r.name, func(b *testing.B) {
			res := r.run(b, java)
			results = append(results, res)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(res.docent, "ops/s")
			b.ReportMetric(res.ratio(), "x-best-peer")
		})
	}
	return results
}

// warmUp gives both JVMs the calls that their compilers need.
func warmUp(b *testing.B, java *curatortest.Peer) {
	for _, r := range []race{lockRace("", 0, 1, 1, 0), lockRace("", 0, 4, 8, 0)} {
		r.limit = 10 * time.Second
		r.heat(b, java, r.curator)
	}
}

// run lets the entrants take turns, so that a noisy moment hits them alike.
func (r race) run(b *testing.B, java *curatortest.Peer) result {
	entrants := []entrant{r.docent, r.curator, r.driver, r.floor}
	rates := make([][]float64, len(entrants))
	for range 1 + cmp.Or(r.rounds, *rounds) {
		for i, e := range entrants {
			if e != nil {
				rates[i] = append(rates[i], r.heat(b, java, e))
			}
		}
	}
	medians := make([]float64, len(entrants))
	for i, all := range rates {
		if all != nil {
			medians[i] = median(all[1:]) // the first round warms up
		}
	}
	return result{r.name, r.target, r.trips, medians[0], medians[1], medians[2], medians[3]}
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (r race) heat(b *testing.B, java *curatortest.Peer, e entrant) float64 {
	h := heat{B: b, race: r, direct: zktest.Chroot(b), java: java}
	h.servers = h.direct
	if r.roundTrip > 0 {
		proxy, err := zktest.StartProxy(h.direct)
		require.NoError(b, err)
		defer proxy.Close()
		proxy.Delay(r.roundTrip / 2)
		h.servers = proxy.ConnectString()
	}
	c := zktest.Connect(b, h.direct)
	defer c.Close()
	_, err := c.Create(b.Context(), racePath, nil)
	require.NoError(b, err)
	rate := e(h)
	require.NoError(b, c.DeleteTree(b.Context(), "/"))
	return rate
}

// A step is one worker's operation. It returns how many it has done, which is
// zero when there is no more to do.
type step func() (int, error)

// measure runs the workers until the limit, and lets them finish their steps.
func (h heat) measure(stepOf func(worker int) step) float64 {
	var done atomic.Int64
	var workers sync.WaitGroup
	start := time.Now()
	for i := range h.workers {
		step := stepOf(i)
		workers.Go(func() {
			for time.Since(start) < h.limit {
				n, err := step()
				if !assert.NoError(h, err) || n == 0 {
					return
				}
				done.Add(int64(n))
			}
		})
	}
	workers.Wait()
	return float64(done.Load()) / time.Since(start).Seconds()
}
