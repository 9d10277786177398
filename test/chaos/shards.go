package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/zkdocent/docent/shard"
)

const shardPath, shardCount = "/shards", 7

// A fleet is shard workers that come and go, and a record of the functions that they are running.
type fleet struct {
	*run
	ledgers []*ledger // by shard
	stops   map[*member]func()

	mu      sync.Mutex
	working map[*shard.Shard]*member
}

// The truth is what the functions are doing, so the observers are checked along with the balance.
func shardWorkload(ctx context.Context, r *run) error {
	f := &fleet{run: r, stops: make(map[*member]func()), working: make(map[*shard.Shard]*member)}
	for index := range shardCount {
		f.ledgers = append(f.ledgers, r.newLedger(fmt.Sprint("shard ", index), 0))
	}
	for _, m := range r.sheltered() {
		f.start(m)
	}
	r.closers = append(r.closers, func() {
		for _, stop := range f.stops {
			stop()
		}
	})
	r.prey = append(r.prey, shardPath+"/assignments/*")
	r.keep(shardPath + "/workers")
	r.keep(shardPath + "/shards")
	for _, m := range r.sheltered() {
		r.keep(fmt.Sprint(shardPath, "/assignments/", m.id))
	}
	return r.addSubject(ctx, subject{
		name:   "shards",
		change: func(context.Context, *member, int) error { f.startOrStop(anyOf(r.sheltered())); return nil },
		truth:  func(context.Context) (string, error) { return f.owners(), nil },
		watch: func(_, life context.Context, m *member) (view, error) {
			return newest(shard.Observe(life, m.Client, shardPath), func(s shard.Status) string {
				if s.Err != nil {
					return stale
				}
				owners := make([]string, len(s.Shards))
				for i, p := range s.Shards {
					owners[i] = p.Owner
				}
				return fmt.Sprint(owners)
			}), nil
		},
	})
}

// startOrStop leaves one worker at least.
func (f *fleet) startOrStop(m *member) {
	if stop := f.stops[m]; stop == nil {
		f.start(m)
	} else if len(f.stops) > 1 {
		stop()
		delete(f.stops, m)
	}
}

func (f *fleet) start(m *member) {
	grace := time.Duration(m.id%2) * f.stretch(300*time.Millisecond)
	worker := shard.New(m.Client, shardPath, shardCount, fmt.Sprint(m.id), shard.WithGrace(grace), shard.WithBackoff(time.Millisecond, 10*time.Millisecond))
	f.stops[m] = f.keepRunning(fmt.Sprintf("shards (%v)", m), func(ctx context.Context) error {
		return worker.Run(ctx, func(ctx context.Context, s shard.Shard) error { return f.work(ctx, m, &s) })
	})
}

func (f *fleet) work(ctx context.Context, m *member, s *shard.Shard) error {
	if oneIn(8) { // before the ledger, which wants a new token for each entry
		return errOnPurpose
	}
	// Only a loss excuses an overlap. A release while the function runs must show as one.
	lasts := func() bool { return !errors.Is(s.Err(), shard.ErrLost) }
	defer f.ledgers[s.Index].enter(&stay{holder: m.id, token: s.Token, alive: lasts})()

	f.mu.Lock()
	f.working[s] = m
	f.mu.Unlock()
	<-ctx.Done()
	f.mu.Lock()
	delete(f.working, s)
	f.mu.Unlock()

	f.pause(f.life, rand.N(100*time.Millisecond))
	if !lasts() { // it is slow to stop
		f.note("shards lost to the network or a server")
	}
	return nil
}

// owners lists who is working on each shard, or says what is wrong, which no view will.
func (f *fleet) owners() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	owners, shares := make([]string, shardCount), make(map[int]int)
	for m := range f.stops {
		shares[m.id] = 0
	}
	for s, m := range f.working {
		owners[s.Index] = fmt.Sprint(m.id)
		shares[m.id]++
	}
	sizes := slices.Sorted(maps.Values(shares))
	if slices.Contains(owners, "") || sizes[len(sizes)-1]-sizes[0] > 1 {
		return fmt.Sprintf("not shared out evenly: %q among %v", owners, shares)
	}
	return fmt.Sprint(owners)
}
