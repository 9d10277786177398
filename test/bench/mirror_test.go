package bench

import (
	"fmt"
	"iter"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

const nodeSize = 200

// BenchmarkMirrors prints the tables on mirrors of docs/performance.md.
func BenchmarkMirrors(b *testing.B) {
	java := curatortest.Start(b, useFastServer(b), "testdata/CachePeer.java")
	results := runAll(b, []race{
		loadRace("Load 10,000 nodes in 100 directories, loopback", 0, 100),
		loadRace("Load 10,000 nodes in 100 directories, 10 ms link", link, 100),
		loadRace("Load 10,000 nodes of a binary tree, 10 ms link", link, 2),
	}, java)
	fmt.Print("\n", table(results), "\n")

	b.Run("A child joins 5,000", func(b *testing.B) { benchmarkJoin(b, java) })
	b.Run("100,000 nodes", benchmarkLargeMirror)
	for _, instances := range []int{200, 20_000} {
		b.Run(fmt.Sprint("One change among ", instances, " instances"), func(b *testing.B) { benchmarkService(b, instances) })
	}
}

func loadRace(name string, roundTrip time.Duration, fanOut int) race {
	fill := func(h heat) { plant(h.B, h.direct, h.items, fanOut, make([]byte, nodeSize)) }
	return race{name: name, roundTrip: roundTrip, items: 10_000, target: 4, trips: levels(10_000, fanOut) / 10_000,
		curator: after(fill, curator("load")),
		docent: after(fill, func(h heat) float64 {
			c := zktest.Connect(h, h.servers)
			defer c.Close()
			start := time.Now()
			m := openMirror(h.B, c)
			elapsed := time.Since(start)
			return float64(len(m.Entries())) / elapsed.Seconds()
		}),
	}
}

// plant creates nodes under racePath, breadth first.
func plant(b *testing.B, servers string, nodes, fanOut int, data []byte) {
	c := zktest.Connect(b, servers)
	defer c.Close()
	paths, ops := []string{racePath}, []client.Op(nil)
	for i := range nodes {
		paths = append(paths, fmt.Sprint(paths[i/fanOut], "/node-", i%fanOut))
		ops = append(ops, client.CreateOp(paths[i+1], data))
	}
	commitAll(b, c, ops)
}

// commitAll applies ops in order, in transactions that fit in a request.
func commitAll(b *testing.B, c *client.Client, ops []client.Op) {
	for batch := range slices.Chunk(ops, 1000) {
		_, err := c.Multi(b.Context(), batch...)
		require.NoError(b, err)
	}
}

// levels returns how many a tree from plant has, with its root. Each must be listed before the next is known.
func levels(nodes, fanOut int) (n float64) {
	for width := 1; nodes >= 0; width *= fanOut {
		nodes, n = nodes-width, n+1
	}
	return n
}

// plantedRig has that many children under racePath.
func plantedRig(b *testing.B, children int, data []byte) *testkit.Rig {
	b.ReportMetric(0, "ns/op")
	rig := testkit.NewRig(b)
	testkit.Create(b, rig.Direct, racePath)
	plant(b, rig.Connect, children, children, data)
	return rig
}

// openMirror returns a loaded mirror, which ends with its client.
func openMirror(b *testing.B, c *client.Client) *recipes.Mirror {
	m, err := recipes.NewMirror(c, recipes.ScopeTree, racePath)
	require.NoError(b, err)
	require.NoError(b, m.Wait(b.Context()))
	return m
}

// trafficOf returns the bytes that pass the proxy for each call of change.
func trafficOf(proxy *zktest.Proxy, change func()) float64 {
	const changes = 100
	proxy.Reset()
	for range changes {
		change()
	}
	sent, received := proxy.Traffic()
	return float64(sent+received) / changes
}

func benchmarkJoin(b *testing.B, java *curatortest.Peer) {
	rig := plantedRig(b, 5000, make([]byte, nodeSize))
	join := func() {
		_, err := rig.Direct.Create(b.Context(), racePath+"/new-", make([]byte, nodeSize), client.WithMode(client.PersistentSequential))
		require.NoError(b, err)
	}
	java.Call(b, "open "+rig.Proxy.ConnectString())
	b.ReportMetric(trafficOf(rig.Proxy, func() { join(); java.Call(b, "created") }), "Curator-B/join")
	java.Call(b, "close")

	next, stop := iter.Pull(openMirror(b, rig.Client).Updates(b.Context()))
	defer stop()
	next()
	b.ReportMetric(trafficOf(rig.Proxy, func() { join(); next() }), "B/join")
}

func benchmarkLargeMirror(b *testing.B) {
	rig := plantedRig(b, 100_000, make([]byte, nodeSize))
	before, start := memoryInUse(), time.Now()
	m := openMirror(b, rig.Client)
	b.ReportMetric(time.Since(start).Seconds(), "s/load")
	b.ReportMetric(float64(memoryInUse()-before)/1e6, "MB")

	next, stop := iter.Pull(m.Updates(b.Context()))
	defer stop()
	next()
	start = time.Now()
	rig.Proxy.Cut()
	update, _ := next()
	for update.Stale {
		update, _ = next()
	}
	b.ReportMetric(time.Since(start).Seconds(), "s/catch-up")
}

// benchmarkService counts the processor time and memory of the whole process, with the proxy's
// and the collector's, less what the writer takes alone.
func benchmarkService(b *testing.B, instances int) {
	instance := []byte(`{"name":"race","id":"node","address":"10.0.0.1","port":8080,"sslPort":null,"payload":null,` +
		`"registrationTimeUTC":1700000000000,"serviceType":"DYNAMIC","uriSpec":null}`)
	rig := plantedRig(b, instances, instance)
	const changes = 500
	change := func() (cpu time.Duration, allocated uint64) {
		cpuBefore, allocatedBefore := costSoFar(b)
		for range changes {
			_, err := rig.Direct.Set(b.Context(), racePath+"/node-7", instance, client.AnyVersion)
			require.NoError(b, err)
			time.Sleep(link) // so that no two changes share an update
		}
		cpu, allocated = costSoFar(b)
		return cpu - cpuBefore, allocated - allocatedBefore
	}
	writerCPU, writerAllocated := change()
	measure := func(who string) {
		rig.Proxy.Reset()
		cpu, allocated := change()
		sent, received := rig.Proxy.Traffic()
		b.ReportMetric(float64(sent+received)/changes, who+"-network-B")
		b.ReportMetric(float64(allocated-writerAllocated)/changes/1e3, who+"-allocated-kB")
		b.ReportMetric((cpu-writerCPU).Seconds()*1e3/changes, who+"-CPU-ms")
	}

	service, err := naming.New(rig.Client, "/").Watch(b.Context(), racePath[1:])
	require.NoError(b, err)
	require.Len(b, service.Instances(), instances)
	measure("picker")
	service.Observe(b.Context())
	measure("observer")
}

func costSoFar(b *testing.B) (cpu time.Duration, allocated uint64) {
	var usage syscall.Rusage
	var stats runtime.MemStats
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	runtime.ReadMemStats(&stats)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), stats.TotalAlloc
}
