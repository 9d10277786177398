package bench

import (
	"fmt"
	"testing"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/zktest"
)

// A wideLoad gives one goroutine its step on a path of its own.
type wideLoad struct {
	name   string
	stepOn func(h heat, c *client.Client, path string) step
}

var wideLoads = []wideLoad{
	{"Mutex", func(h heat, c *client.Client, path string) step { return h.cycleOf(lock.New(c, path)) }},
	{"Read lock", func(h heat, c *client.Client, path string) step { return h.cycleOf(rwlock.New(c, path).Read()) }},
	{"Semaphore", func(h heat, c *client.Client, path string) step {
		return h.cycleOf(lock.NewSemaphore(c, path, permits))
	}},
	{"Election", func(h heat, c *client.Client, path string) step {
		return h.cycleOf(candidate{election.New(c, path, "")})
	}},
	{"Counter", func(h heat, c *client.Client, path string) step {
		n := counter.New(c, path)
		return func() (int, error) {
			_, err := n.Add(h.Context(), 1)
			return 1, err
		}
	}},
	{"Registration", func(h heat, c *client.Client, path string) step {
		registry := naming.New(c, path)
		return func() (int, error) {
			registration, err := registry.Register(h.Context(), naming.Instance{Name: "service", Address: "127.0.0.1", Port: 80})
			if err != nil {
				return 0, err
			}
			return 1, registration.Close()
		}
	}},
}

// BenchmarkManyPaths times each recipe on one client whose goroutines each have a path of their own.
func BenchmarkManyPaths(b *testing.B) {
	useFastServers(b, 1, usualReaping...)
	for _, load := range wideLoads {
		for _, workers := range []int{150, 1500} {
			b.Run(fmt.Sprint(load.name, " on ", workers), func(b *testing.B) {
				paths := numberedPaths(workers)
				r := race{workers: workers, limit: lap, rounds: 3, docent: func(h heat) float64 {
					c := zktest.Connect(h, h.servers)
					defer c.Close()
					return h.measure(func(worker int) step { return load.stepOn(h, c, paths[worker]) })
				}}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(r.run(b, nil).docent, "ops/s")
			})
		}
	}
}
