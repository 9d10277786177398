package bench

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
	"github.com/zkdocent/docent/zktest/test/curatortest"
)

var dataRaces = []race{
	{name: "Queue put, one caller, 10 ms link", roundTrip: link, clients: 1, workers: 1, limit: lap, target: 0.95, trips: 1,
		docent: docentPut, curator: curator("put")},
	{name: "Queue put, 64 callers on one client, loopback", clients: 1, workers: 64, limit: time.Second / 2, target: 2, trips: 1.0 / 64,
		docent: docentPut, curator: curator("put")},
	{name: "An item is put and reaches a waiting consumer, 10 ms link", roundTrip: link, workers: 1, limit: time.Second, trips: 3,
		docent: docentHandOff, curator: curator("handoff")},
	{name: "A document is published and reaches its watcher, 10 ms link", roundTrip: link, workers: 1, limit: time.Second, trips: 2,
		docent: docentConfig, curator: curator("config")},
	{name: "A watcher sees an instance come and go, 10 ms link", roundTrip: link, workers: 1, limit: time.Second, trips: 3,
		docent: docentRegister, curator: curator("register")},
	deleteRace("DeleteTree of 100 nodes, 2 to a parent, 10 ms link", link, 100, 2),
	deleteRace("DeleteTree of 5,000 nodes, 70 to a parent, loopback", 0, 5000, 70),
}

// BenchmarkData races the calls that move data.
func BenchmarkData(b *testing.B) {
	java := curatortest.Start(b, useFastServer(b), "testdata/DataPeer.java")
	warm := race{workers: 8, limit: 10 * time.Second}
	warm.heat(b, java, curator("put"))
	fmt.Print("\n", table(runAll(b, dataRaces, java)), "\n")
}

func docentPut(h heat) float64 {
	return h.withDocent(func(c *client.Client) step {
		return func() (int, error) {
			return 1, queue.New(c, racePath, queue.WithMaxBacklog(1_000_000)).Put(h.Context(), make([]byte, itemSize))
		}
	})
}

// withPair measures one worker's step on a writing and a reading client. The context ends with the heat.
func (h heat) withPair(stepOn func(ctx context.Context, writer, reader *client.Client) step) float64 {
	writer, reader := zktest.Connect(h, h.servers), zktest.Connect(h, h.servers)
	defer writer.Close()
	defer reader.Close()
	ctx, cancel := context.WithCancel(h.Context())
	defer cancel()
	s := stepOn(ctx, writer, reader)
	return h.measure(func(int) step { return s })
}

func docentHandOff(h heat) float64 {
	return h.withPair(func(ctx context.Context, writer, reader *client.Client) step {
		in, out, taken := queue.New(writer, racePath), queue.New(reader, racePath), make(chan error, 1)
		go func() { // until the heat's end fails a call
			var err error
			for err == nil {
				var item *queue.Item
				item, err = out.Take(ctx)
				taken <- err
				if err == nil {
					err = item.Ack(ctx)
				}
			}
		}()
		return func() (int, error) {
			if err := in.Put(ctx, make([]byte, itemSize)); err != nil {
				return 0, err
			}
			return 1, <-taken
		}
	})
}

func docentConfig(h heat) float64 {
	type document struct{ Serial int }
	return h.withPair(func(ctx context.Context, writer, reader *client.Client) step {
		serial := 0
		publish := func() error {
			serial++
			return configwatch.Publish(ctx, writer, racePath, fmt.Appendf(nil, `{"Serial":%d}`, serial))
		}
		require.NoError(h, publish())
		config, err := configwatch.Watch[document](ctx, reader, racePath, configwatch.JSON)
		require.NoError(h, err)
		seen := config.Observe(ctx)
		<-seen
		return func() (int, error) {
			err := publish()
			if err == nil {
				<-seen
			}
			return 1, err
		}
	})
}

func docentRegister(h heat) float64 {
	return h.withPair(func(ctx context.Context, writer, reader *client.Client) step {
		name := racePath[1:]
		service, err := naming.New(reader, "/").Watch(ctx, name, naming.WithEmptyGrace(0))
		require.NoError(h, err)
		seen := service.Observe(ctx)
		await := func(instances int) {
			for snapshot := range seen {
				if len(snapshot.Instances) == instances {
					return
				}
			}
		}
		return func() (int, error) {
			registration, err := naming.New(writer, "/").Register(ctx, naming.Instance{Name: name, Address: "127.0.0.1", Port: 80})
			if err != nil {
				return 0, err
			}
			await(1)
			defer await(0)
			return 1, registration.Close()
		}
	})
}

func deleteRace(name string, roundTrip time.Duration, nodes, fanOut int) race {
	fill := func(h heat) { plant(h.B, h.direct, nodes, fanOut, nil) }
	return race{name: name, roundTrip: roundTrip, items: nodes, rounds: 3, trips: (levels(nodes, fanOut) + 1) / float64(nodes),
		curator: after(fill, curator("delete")),
		docent: after(fill, func(h heat) float64 {
			c := zktest.Connect(h, h.servers)
			defer c.Close()
			start := time.Now()
			require.NoError(h, c.DeleteTree(h.Context(), racePath))
			return float64(nodes) / time.Since(start).Seconds()
		}),
	}
}

// BenchmarkTransport prints what it costs to call a service by its name, beside calling its address.
func BenchmarkTransport(b *testing.B) {
	useFastServer(b)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	registry := naming.New(zktest.Connect(b, zktest.Chroot(b)), "/services")
	_, err := registry.Register(b.Context(), naming.Instance{Name: "api", Address: "127.0.0.1", Port: server.Listener.Addr().(*net.TCPAddr).Port})
	require.NoError(b, err)
	transport := naming.NewTransport(registry)
	defer transport.Close()
	direct := &http.Transport{MaxIdleConnsPerHost: 64}
	defer direct.CloseIdleConnections()

	fmt.Print("| Requests a second | By name | By address | Times that |\n|---|--:|--:|--:|\n")
	var races []race
	for _, callers := range []int{1, 64} {
		races = append(races, inSprints(race{name: fmt.Sprint("HTTP, callers: ", callers), workers: callers,
			docent: fetch(transport, "http://api/"), driver: fetch(direct, server.URL)}))
	}
	for _, r := range runAll(b, races, nil) {
		fmt.Printf("| %s | %s | %s | %.2f |\n", r.name, rate(r.docent), rate(r.driver), r.ratio())
	}
}

func fetch(transport http.RoundTripper, url string) entrant {
	return func(h heat) float64 {
		return h.measure(func(int) step {
			return func() (int, error) {
				req, err := http.NewRequestWithContext(h.Context(), http.MethodGet, url, nil)
				if err != nil {
					return 0, err
				}
				resp, err := transport.RoundTrip(req)
				if err != nil {
					return 0, err
				}
				defer resp.Body.Close()
				_, err = io.Copy(io.Discard, resp.Body)
				return 1, err
			}
		})
	}
}
