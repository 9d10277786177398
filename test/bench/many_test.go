package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

const (
	handlers      = 64
	collidingKeys = 64

	// steadyLap is long enough to include the removal of keys' nodes, which starts after a second.
	steadyLap = 4 * time.Second
)

// usualReaping has a server remove empty containers at ZooKeeper's default pace, and not at a test's.
var usualReaping = []zktest.Option{
	zktest.WithJavaProperty("znode.container.checkIntervalMs", "60000"),
	zktest.WithJavaProperty("znode.container.maxPerMinute", "10000"),
}

// manyRaces are servers whose handlers each lock an order or a user of their own.
var manyRaces = []race{
	freshKeys("64 goroutines on new keys", 0, 6),
	ownPaths("64 goroutines on a path each", 0, 3),
	freshKeys("64 goroutines on new keys, 10 ms link", link, 3),
	ownPaths("64 goroutines on a path each, 10 ms link", link, 1.4),
	collisions("64 goroutines on 64 keys at random, one client", 1),
	collisions("64 goroutines on 64 keys at random, 4 clients", 4),
}

// BenchmarkManyLocks races many independent locks on few clients.
func BenchmarkManyLocks(b *testing.B) {
	for _, servers := range []int{1, 3} {
		b.Run(fmt.Sprint(servers, " servers"), func(b *testing.B) {
			java := curatortest.Start(b, useFastServers(b, servers, usualReaping...), "testdata/BenchPeer.java")
			races := manyRaces
			if servers > 1 {
				races = races[:2]
			}
			warmUp(b, java)
			fmt.Print("\n", table(runAll(b, races, java)), "\n")
		})
	}
}

func freshKeys(name string, roundTrip time.Duration, target float64) race {
	return race{name: name, roundTrip: roundTrip, clients: 1, workers: handlers, limit: steadyLap, rounds: 3, target: target,
		trips: 2.0 / handlers, docent: docentKey, curator: curator("key")}
}

func ownPaths(name string, roundTrip time.Duration, target float64) race {
	paths := numberedPaths(handlers)
	docent := func(h heat) float64 {
		c := zktest.Connect(h, h.servers)
		defer c.Close()
		return h.measure(func(worker int) step { return h.cycleOf(lock.New(c, paths[worker])) })
	}
	driver := func(h heat) float64 {
		conn, root := h.connectDriver()
		defer conn.Close()
		return h.measure(func(worker int) step { return driverCycle(conn, fmt.Sprint(root, "/", worker)) })
	}
	return race{name: name, roundTrip: roundTrip, clients: 1, workers: handlers, limit: shortLap, rounds: 3, target: target,
		trips: 2.0 / handlers, docent: docent, curator: curator("own"), driver: driver}
}

func collisions(name string, clients int) race {
	key := func() string { return fmt.Sprint(rand.IntN(collidingKeys)) }
	docent := cycle(func(c *client.Client) *lock.Mutex { return lock.NewKeyed(c, racePath, key()) })
	driver := func(h heat) float64 {
		return h.withDriver(func(conn *zk.Conn, root string) step {
			return func() (int, error) { return driverCycle(conn, root+"/"+key())() }
		})
	}
	return race{name: name, clients: clients, workers: handlers, items: collidingKeys, limit: lap, rounds: 3, target: 1.5,
		trips: 2.0 / handlers, docent: docent, curator: curator("collide"), driver: driver}
}
