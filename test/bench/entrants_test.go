package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/zktest"
)

var (
	withLockPath = queue.WithLockPath("/claims")
	openACL      = zk.WorldACL(zk.PermAll)
)

func lockRace(name string, roundTrip time.Duration, clients, workers int, target float64) race {
	r := race{name: name, roundTrip: roundTrip, clients: clients, workers: workers, limit: lap, target: target, trips: 1,
		docent: docentLockCycle, curator: curator("lock"), driver: driverLockCycle}
	if workers == 1 {
		r.floor, r.trips = createAndDelete, 2
	}
	return r
}

func drainRace(name string, batch int, target float64, command string, opts ...queue.Option) race {
	fill := func(h heat) { h.fill(opts) }
	return race{name: name, clients: 4, workers: 4, items: backlog, limit: 20 * time.Second, target: target,
		trips:  2.0 / 4 / float64(batch), // a claim and an acknowledgement, four side by side
		docent: after(fill, docentDrain(batch, opts)), curator: after(fill, curator(command))}
}

func consumeRace() race {
	r := drainRace("Consume, against DistributedQueue with a lock path", 1, 0, "consume", withLockPath)
	r.rounds, r.docent = 3, func(h heat) float64 {
		h.fill([]queue.Option{withLockPath})
		unfinished, finish := context.WithCancel(h.Context())
		defer finish()
		var handled atomic.Int64
		return h.withDocent(func(c *client.Client) step {
			return func() (n int, _ error) {
				err := queue.New(c, racePath, withLockPath).Consume(unfinished, func(context.Context, *queue.Item) error {
					n++
					if handled.Add(1) == int64(h.items) {
						finish()
					}
					return nil
				})
				return n, errs.Ignore(err, context.Canceled)
			}
		})
	}
	return r
}

// after returns e with a preparation that is not timed.
func after(prepare func(heat), e entrant) entrant {
	return func(h heat) float64 {
		prepare(h)
		return e(h)
	}
}

func curator(command string) entrant {
	return func(h heat) float64 {
		answer := h.java.Call(h, fmt.Sprint(command, " ", h.servers, " ", h.clients, h.workers, h.items, h.limit.Milliseconds()))
		rate, err := strconv.ParseFloat(answer, 64)
		require.NoError(h, err)
		return rate
	}
}

// withDocent measures a step on each of the heat's clients, shared by its workers.
func (h heat) withDocent(stepOn func(*client.Client) step) float64 {
	steps := make([]step, h.clients)
	for i := range steps {
		c := zktest.Connect(h, h.servers)
		defer c.Close()
		steps[i] = stepOn(c)
	}
	return h.measure(func(worker int) step { return steps[worker%h.clients] })
}

type locker interface {
	Acquire(context.Context) (*lock.Hold, error)
}

// cycle acquires and releases what lockOn gives, which it calls for each cycle.
func cycle[L locker](lockOn func(*client.Client) L) entrant {
	return func(h heat) float64 {
		return h.withDocent(func(c *client.Client) step {
			return func() (int, error) { return h.cycleOf(lockOn(c))() }
		})
	}
}

func (h heat) cycleOf(l locker) step {
	return func() (int, error) {
		hold, err := l.Acquire(h.Context())
		if err != nil {
			return 0, err
		}
		return 1, hold.Release()
	}
}

var docentLockCycle = cycle(func(c *client.Client) *lock.Mutex { return lock.New(c, racePath) })

// docentFirstAcquire idles for a whole session timeout, so that no lease is left.
func docentFirstAcquire(h heat) float64 {
	c := zktest.Connect(h, h.servers, client.WithSessionTimeout(h.limit))
	defer c.Close()
	return h.afterIdling(func() error {
		_, err := lock.New(c, racePath).Acquire(h.Context())
		return err
	})
}

func (h heat) afterIdling(acquire func() error) float64 {
	time.Sleep(h.limit)
	start := time.Now()
	require.NoError(h, acquire())
	return 1 / time.Since(start).Seconds()
}

func docentAdd(h heat) float64 {
	return h.withDocent(func(c *client.Client) step {
		n := counter.New(c, racePath)
		return func() (int, error) {
			_, err := n.Add(h.Context(), 1)
			return 1, err
		}
	})
}

func (h heat) fill(opts []queue.Option) {
	c := zktest.Connect(h, h.direct)
	defer c.Close()
	q := queue.New(c, racePath, opts...)
	for batch := range slices.Chunk(slices.Repeat([][]byte{make([]byte, itemSize)}, h.items), 1000) {
		require.NoError(h, q.Put(h.Context(), batch...))
	}
}

func docentDrain(batch int, opts []queue.Option) entrant {
	return func(h heat) float64 {
		unfinished, finish := context.WithCancel(h.Context())
		defer finish()
		var acknowledged atomic.Int64
		return h.withDocent(func(c *client.Client) step {
			q := queue.New(c, racePath, opts...)
			return func() (int, error) {
				items, err := q.TakeBatch(unfinished, batch)
				if errors.Is(err, context.Canceled) {
					return 0, nil
				}
				if err == nil {
					err = q.Ack(h.Context(), items...)
				}
				if acknowledged.Add(int64(len(items))) == int64(h.items) {
					finish()
				}
				return len(items), err
			}
		})
	}
}

// connectDriver also returns the race's path, as the driver knows no chroot.
func (h heat) connectDriver() (*zk.Conn, string) {
	server, root, _ := strings.Cut(h.servers, "/")
	conn, _, err := zk.Connect([]string{server}, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	require.NoError(h, err)
	path, err := conn.Sync("/" + root + racePath)
	require.NoError(h, err)
	return conn, path
}

// withDriver measures a step for each worker.
func (h heat) withDriver(stepOn func(conn *zk.Conn, path string) step) float64 {
	conns := make([]*zk.Conn, h.clients)
	var path string
	for i := range conns {
		conns[i], path = h.connectDriver()
		defer conns[i].Close()
	}
	return h.measure(func(worker int) step { return stepOn(conns[worker%h.clients], path) })
}

func driverLockCycle(h heat) float64 { return h.withDriver(driverCycle) }

func driverCycle(conn *zk.Conn, path string) step {
	l := zk.NewLock(conn, path, openACL)
	return func() (int, error) {
		if err := l.Lock(); err != nil {
			return 0, err
		}
		return 1, l.Unlock()
	}
}

func driverFirstAcquire(h heat) float64 {
	conn, path := h.connectDriver()
	defer conn.Close()
	return h.afterIdling(zk.NewLock(conn, path, openACL).Lock)
}

func createAndDelete(h heat) float64 {
	return h.withDriver(func(conn *zk.Conn, path string) step {
		return func() (int, error) {
			node, err := conn.Create(path+"/floor-", nil, zk.FlagEphemeralSequential, openACL)
			if err != nil {
				return 0, err
			}
			return 1, conn.Delete(node, -1)
		}
	})
}
