package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
)

const (
	// narrowBandwidth is 1 Mbit/s in bytes, the least for which G2 holds.
	narrowBandwidth = 125_000

	// One call from each caller fills a narrow link for longer than a keeper's session.
	bulkCallers, bulkSize = 64, 32_000
	bulkPath              = "/bulk"
	// bulkPause keeps a fast link's traffic from starving the machine.
	bulkPause = 400 * time.Millisecond
)

func (r *run) createBulkNode(ctx context.Context) error {
	r.keep(bulkPath)
	_, err := r.operator.Create(ctx, bulkPath, make([]byte, bulkSize), client.WithParents())
	return err
}

// bulkTraffic has many goroutines of one client loop on large calls.
func bulkTraffic(ctx context.Context, r *run, f fault) error {
	m := r.victim(f)
	m.cling(f.lasts)
	ctx, cancel := context.WithTimeout(ctx, f.lasts)
	defer cancel()
	var callers sync.WaitGroup
	var answered atomic.Bool
	violations := make([]error, bulkCallers)
	for i := range violations {
		callers.Go(func() {
			for ok := true; ok && violations[i] == nil; ok = r.pause(ctx, rand.N(bulkPause)) {
				done, err := bulkCall(ctx, m)
				violations[i] = err
				if done {
					answered.Store(true)
				}
			}
		})
	}
	callers.Wait()
	if err := errors.Join(violations...); err != nil || answered.Load() {
		return err
	}
	return errMissed
}

func bulkCall(ctx context.Context, m *member) (done bool, err error) {
	ctx, cancel := m.call(ctx, false)
	defer cancel()
	if oneIn(3) {
		ctx, cancel = m.withTimeout(ctx, rand.N(500*time.Millisecond))
		defer cancel()
	}
	if oneIn(3) {
		_, err = m.Set(ctx, bulkPath, make([]byte, bulkSize), client.AnyVersion)
		return err == nil, unexcused(ctx, err, client.ErrOutcomeUnknown)
	}
	_, _, err = m.Get(ctx, bulkPath)
	return err == nil, unexcused(ctx, err)
}

// narrowed inflicts a fault while its victim's link is narrow.
func narrowed(inflict func(context.Context, *run, fault) error) func(context.Context, *run, fault) error {
	return func(ctx context.Context, r *run, f fault) error {
		proxy := r.victim(f).proxy
		proxy.LimitBandwidth(narrowBandwidth)
		defer proxy.LimitBandwidth(0)
		return inflict(ctx, r, f)
	}
}

func usualTraffic(ctx context.Context, _ *run, f fault) error {
	chans.Sleep(ctx, f.lasts)
	return nil
}
