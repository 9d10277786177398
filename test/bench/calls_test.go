package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/zktest"
)

var calls = []race{
	inSprints(getRace("Get, one caller, loopback", 0, 1, itemSize)),
	inSprints(getRace("Get, 64 callers, loopback", 0, 64, itemSize)),
	inSprints(setRace("Set, one caller, loopback", 1)),
	inSprints(setRace("Set, 64 callers, loopback", 64)),
	getRace("Get of 100 kB, 64 callers, 100 ms link", 100*time.Millisecond, 64, 100_000),
}

// inSprints has the entrants take many short turns. A race on loopback is bound by a
// shared machine, whose speed can halve from one second to the next.
func inSprints(r race) race {
	r.limit, r.rounds = 100*time.Millisecond, 61
	return r
}

// BenchmarkCalls prints what plain calls cost beside those of the bare driver.
func BenchmarkCalls(b *testing.B) {
	useFastServer(b)
	var table strings.Builder
	table.WriteString("| Calls a second | Docent | The driver | Times the driver |\n|---|--:|--:|--:|\n")
	for _, r := range runAll(b, calls, nil) {
		fmt.Fprintf(&table, "| %s | %s | %s | %.2f |\n", r.name, rate(r.docent), rate(r.driver), r.ratio())
	}
	fmt.Print("\n", table.String(), "\n")
}

func getRace(name string, roundTrip time.Duration, workers, size int) race {
	fill := func(h heat) {
		c := zktest.Connect(h, h.direct)
		defer c.Close()
		_, err := c.Set(h.Context(), racePath, make([]byte, size), client.AnyVersion)
		require.NoError(h, err)
	}
	return race{name: name, roundTrip: roundTrip, clients: 1, workers: workers, limit: 2 * lap,
		docent: after(fill, docentCall(func(h heat, c *client.Client) error {
			_, _, err := c.Get(h.Context(), racePath)
			return err
		})),
		driver: after(fill, driverCall(func(conn *zk.Conn, path string) error {
			_, _, err := conn.Get(path)
			return err
		})),
	}
}

func setRace(name string, workers int) race {
	data := make([]byte, itemSize)
	return race{name: name, clients: 1, workers: workers, limit: lap,
		docent: docentCall(func(h heat, c *client.Client) error {
			_, err := c.Set(h.Context(), racePath, data, client.AnyVersion)
			return err
		}),
		driver: driverCall(func(conn *zk.Conn, path string) error {
			_, err := conn.Set(path, data, -1)
			return err
		}),
	}
}

func docentCall(call func(heat, *client.Client) error) entrant {
	return func(h heat) float64 {
		return h.withDocent(func(c *client.Client) step {
			return func() (int, error) { return 1, call(h, c) }
		})
	}
}

func driverCall(call func(conn *zk.Conn, path string) error) entrant {
	return func(h heat) float64 {
		return h.withDriver(func(conn *zk.Conn, path string) step {
			return func() (int, error) { return 1, call(conn, path) }
		})
	}
}
