package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

const (
	shortLap      = time.Second
	permits       = 4
	multiPaths    = 5
	barrierRounds = 6
)

var (
	docentWrite  = cycle(func(c *client.Client) *rwlock.Side { return rwlock.New(c, racePath).Write() })
	docentRead   = cycle(func(c *client.Client) *rwlock.Side { return rwlock.New(c, racePath).Read() })
	docentPermit = cycle(func(c *client.Client) *lock.Semaphore { return lock.NewSemaphore(c, racePath, permits) })
	docentMulti  = cycle(func(c *client.Client) *lock.Multi { return lock.NewMulti(c, numberedPaths(multiPaths)) })
	docentKey    = cycle(func(c *client.Client) *lock.Mutex { return lock.NewKeyed(c, racePath, rand.Text()) })
	docentLead   = cycle(func(c *client.Client) candidate { return candidate{election.New(c, racePath, "")} })

	// A test server reaps containers three hundred times as often as a real one, so paths that are in use are made to stay.
	keepPermitPaths = keep(racePath+"/locks", racePath+"/leases")
	keepMultiPaths  = keep(numberedPaths(multiPaths)...)
)

var recipeRaces = onLink([]race{
	{name: "Write lock, 8 clients", clients: 8, target: 1.7, trips: 1, docent: docentWrite, curator: curator("write")},
	{name: "Read lock, 8 clients", clients: 8, trips: 2.0 / 8, docent: docentRead, curator: curator("read")},
	{name: "Semaphore of 4, one client", clients: 1, items: permits, target: 2.5, trips: 3,
		docent: after(keepPermitPaths, docentPermit), curator: after(keepPermitPaths, curator("permit"))},
	{name: "Semaphore of 4, 8 clients", clients: 8, items: permits, target: 1.8, trips: 2,
		docent: after(keepPermitPaths, docentPermit), curator: after(keepPermitPaths, curator("permit"))},
	{name: "Multi-lock of 5 free paths", clients: 1, items: multiPaths, target: 6, trips: 2,
		docent: after(keepMultiPaths, docentMulti), curator: after(keepMultiPaths, curator("multi"))},
	{name: "Lock on a new key", clients: 1, target: 3, trips: 2, docent: docentKey, curator: curator("key")},
	{name: "Election failover, 8 candidates", clients: 8, trips: 1, docent: docentLead, curator: curator("lead")},
	{name: "Barrier set, removed and passed", clients: 1, trips: 3, docent: docentBarrier, curator: curator("barrier")},
	{name: "A member's round in a double barrier of 8", clients: 8, items: barrierRounds, limit: time.Minute, trips: 3.0 / 8,
		docent: docentRounds, curator: curator("rounds")},
})

// onLink gives each client of the races one worker, and puts the slower link before it.
func onLink(races []race) []race {
	for i := range races {
		r := &races[i]
		r.name, r.roundTrip, r.workers, r.limit = r.name+", 10 ms link", link, r.clients, max(r.limit, shortLap)
	}
	return races
}

var syncedRaces = []race{
	{name: "Lock cycle, one client", clients: 1, workers: 1, limit: shortLap, trips: 2,
		docent: docentLockCycle, curator: curator("lock"), driver: driverLockCycle, floor: createAndDelete},
	{name: "Lock cycle, 8 clients contending", clients: 8, workers: 8, limit: shortLap, trips: 1,
		docent: docentLockCycle, curator: curator("lock"), driver: driverLockCycle},
	{name: "Semaphore of 4, 8 clients", clients: 8, workers: 8, items: permits, limit: shortLap, trips: 2,
		docent: after(keepPermitPaths, docentPermit), curator: after(keepPermitPaths, curator("permit"))},
	{name: "Lock on a new key", clients: 1, workers: 1, limit: shortLap, trips: 2, docent: docentKey, curator: curator("key")},
	{name: "Counter, 64 adders on 4 clients", clients: 4, workers: 64, limit: shortLap, trips: 1.0 / 16,
		docent: docentAdd, curator: curator("add")},
	freshKeys("64 goroutines on new keys", 0, 6),
	ownPaths("64 goroutines on a path each", 0, 3),
}

// BenchmarkSyncedEnsemble races on three servers that sync their logs, as those in production do.
func BenchmarkSyncedEnsemble(b *testing.B) {
	production := []zktest.Option{zktest.WithConfig("forceSync=yes"), zktest.WithTickTime(2 * time.Second)}
	servers := useFastServers(b, 3, slices.Concat(production, usualReaping)...)
	java := curatortest.Start(b, servers, "testdata/BenchPeer.java")
	warmUp(b, java)
	fmt.Print("\n", table(runAll(b, syncedRaces, java)), "\n")
}

func numberedPaths(n int) (paths []string) {
	for i := range n {
		paths = append(paths, fmt.Sprint(racePath, "/", i))
	}
	return paths
}

func keep(paths ...string) func(heat) {
	return func(h heat) {
		c := zktest.Connect(h, h.direct)
		defer c.Close()
		for _, path := range paths {
			testkit.Create(h, c, path)
		}
	}
}

// A candidate resigns as soon as it leads, so each of its terms is a failover.
type candidate struct{ *election.Election }

func (c candidate) Acquire(ctx context.Context) (*lock.Hold, error) { return c.Campaign(ctx) }

func docentBarrier(h heat) float64 {
	return h.withDocent(func(c *client.Client) step {
		b := barrier.New(c, racePath+"/barrier")
		return func() (int, error) {
			return 1, errors.Join(b.Set(h.Context()), b.Remove(h.Context()), b.Wait(h.Context()))
		}
	})
}

// docentRounds has a path for each round, since Curator needs that.
func docentRounds(h heat) float64 {
	return h.withDocent(func(c *client.Client) step {
		paths := numberedPaths(h.items)
		return func() (int, error) {
			if len(paths) == 0 {
				return 0, nil
			}
			d := barrier.NewDouble(c, paths[0], h.workers)
			paths = paths[1:]
			return 1, errors.Join(d.Enter(h.Context()), d.Leave(h.Context()))
		}
	})
}
