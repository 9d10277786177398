package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/shard"
)

const shardPath, shardCount = "/shards", 7

// A fleet is shard workers that come and go, and a record of the functions that they are running.
type fleet struct {
	*run
	ledgers []*ledger // by shard
	stops   map[*member]func()
	drained *member // nil if there is none

	mu      sync.Mutex
	working map[*shard.Shard]*member
	saved   [shardCount]int64 // the greatest token that is known to have been saved as progress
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
	r.finishers = append(r.finishers, func(ctx context.Context) error { return r.operator.DeleteTree(ctx, shardPath+"/drained") })
	for index := range shardCount {
		r.keep(fmt.Sprint(shardPath, "/progress/", shardCount, "/", index))
	}
	r.prey = append(r.prey, shardPath+"/assignments/*")
	r.keep(shardPath + "/workers")
	r.keep(shardPath + "/shards")
	for _, m := range r.sheltered() {
		r.keep(fmt.Sprint(shardPath, "/assignments/", m.id))
	}
	return r.addSubject(ctx, subject{
		name: "shards",
		change: func(context.Context, *member, int) error {
			if oneIn(3) {
				return f.drainOrUndrain(r.life)
			}
			f.startOrStop(anyOf(r.sheltered()))
			return nil
		},
		truth: func(context.Context) (string, error) { return f.owners(), nil },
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

// drainOrUndrain has one worker drained at most.
func (f *fleet) drainOrUndrain(ctx context.Context) error {
	order, target := shard.Undrain, f.drained
	f.drained = nil
	if target == nil {
		order, target = shard.Drain, anyOf(f.sheltered())
		f.drained = target
	}
	f.note("drains and undrains")
	err := f.give(ctx, anyOf(f.sheltered()), func(ctx context.Context, c *client.Client) error {
		return order(ctx, c, shardPath, fmt.Sprint(target.id))
	})
	if errors.Is(err, client.ErrNoNode) { // No worker has started yet.
		f.drained = nil
		return nil
	}
	return err
}

// checkProgress requires that an owner loads nothing older than what is known to be saved, and saves its token.
func (f *fleet) checkProgress(ctx context.Context, s *shard.Shard) error {
	f.mu.Lock()
	known := f.saved[s.Index]
	f.mu.Unlock()
	data, err := s.Load(ctx)
	if err != nil {
		return err
	}
	loaded, _ := strconv.ParseInt(string(data), 10, 64) // No progress counts as zero.
	if loaded < known {
		f.fail(fmt.Errorf("shard %d has loaded the progress of token %d, after that of %d was saved", s.Index, loaded, known))
	}
	if err := s.Save(ctx, fmt.Append(nil, s.Token)); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.saved[s.Index] = max(f.saved[s.Index], s.Token)
	return nil
}

// startOrStop leaves two workers at least, since one may be drained.
func (f *fleet) startOrStop(m *member) {
	if stop := f.stops[m]; stop == nil {
		f.start(m)
	} else if len(f.stops) > 2 {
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
	if err := f.checkProgress(ctx, s); err != nil {
		return err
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
		if m != f.drained {
			shares[m.id] = 0
		}
	}
	for s, m := range f.working {
		if m == f.drained {
			return fmt.Sprintf("shard %d is still with the drained worker %d", s.Index, m.id)
		}
		owners[s.Index] = fmt.Sprint(m.id)
		shares[m.id]++
	}
	sizes := slices.Sorted(maps.Values(shares))
	if slices.Contains(owners, "") || sizes[len(sizes)-1]-sizes[0] > 1 {
		return fmt.Sprintf("not shared out evenly: %q among %v", owners, shares)
	}
	return fmt.Sprint(owners)
}
