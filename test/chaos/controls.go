package main

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync/atomic"

	"github.com/go-zookeeper/zk"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/syntax"
)

// controls are workloads that are known to be wrong. They show that the checks can fail.
var controls = map[string]workload{"lock": driverLockWorkload, "counter": naiveCounterWorkload}

// driverLockWorkload gives zk.Lock more than it asks for: a hold counts as ended
// once the driver reports that its session has expired.
func driverLockWorkload(_ context.Context, r *run) error {
	book := r.newLedger("zk.Lock", 0)
	var grants atomic.Int64 // stands in for tokens, which it lacks
	for _, m := range r.sheltered()[:2] {
		var expiries atomic.Int64
		servers, chroot, err := syntax.ParseConnectString(m.proxy.ConnectString())
		if err != nil {
			return err
		}
		conn, events, err := zk.Connect(servers, r.timeout, zk.WithLogger(slog.NewLogLogger(r.log.Handler(), slog.LevelInfo)),
			zk.WithEventCallback(func(e zk.Event) {
				if e.State == zk.StateExpired {
					expiries.Add(1)
				}
			}))
		if err != nil {
			return err
		}
		r.closers = append(r.closers, func() {
			conn.Close()
			for range events { // until its goroutines have ended
			}
		})
		context.AfterFunc(r.life, conn.Close) // Lock takes no context
		r.addWorker("zk.Lock", m, lockPause, func(context.Context) (bool, error) {
			l := zk.NewLock(conn, chroot+"/driver-lock", zk.WorldACL(zk.PermAll))
			granted := l.Lock() == nil
			if granted {
				session := expiries.Load()
				leave := book.enter(&stay{holder: m.id, token: grants.Add(1), alive: func() bool { return expiries.Load() == session }})
				m.hold(r.life)
				leave()
				_ = l.Unlock() // a node that stays is found
			}
			return granted, nil
		})
	}
	r.keep("/driver-lock")
	return nil
}

func naiveCounterWorkload(_ context.Context, r *run) error {
	r.addCounterLane("naive-counter", func(c *client.Client, path string) integer { return naiveCounter{c, path} }, r.members[:2]...)
	return nil
}

// A naiveCounter reads, writes at the version that it read, and starts again after
// any error. So a lost reply applies a change twice.
type naiveCounter struct {
	client *client.Client
	path   string
}

func (c naiveCounter) update(ctx context.Context, next func(int64) int64) (old int64, _ error) {
	for ctx.Err() == nil {
		data, stat, err := c.client.Get(ctx, c.path)
		if errors.Is(err, client.ErrNoNode) {
			_, _ = c.client.Create(ctx, c.path, []byte("0"), client.WithParents()) // the next read tells
		}
		if err == nil {
			old, err = strconv.ParseInt(string(data), 10, 64)
		}
		if err == nil {
			_, err = c.client.Set(ctx, c.path, strconv.AppendInt(nil, next(old), 10), stat.Version)
		}
		if err == nil {
			return old, nil
		}
	}
	return 0, errors.Join(client.ErrOutcomeUnknown, ctx.Err())
}

func (c naiveCounter) Get(ctx context.Context) (int64, error) { return c.Add(ctx, 0) }

func (c naiveCounter) Add(ctx context.Context, delta int64) (int64, error) {
	old, err := c.update(ctx, func(old int64) int64 { return old + delta })
	return old + delta, err
}

func (c naiveCounter) Set(ctx context.Context, value int64) error {
	_, err := c.update(ctx, func(int64) int64 { return value })
	return err
}

func (c naiveCounter) CompareAndSet(ctx context.Context, expected, value int64) (bool, error) {
	old, err := c.update(ctx, func(old int64) int64 {
		if old == expected {
			return value
		}
		return old
	})
	return old == expected, err
}
