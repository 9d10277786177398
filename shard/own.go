package shard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/chans"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
)

// follow keeps a task running for each shard in the worker's assignment, until ctx ends.
//
// The assignment only says which lines to stand in. The line decides who owns a shard, so an
// assignment that is wrong or out of date cannot give it two owners.
func (w *Worker) follow(ctx context.Context, tasks *errgroup.Group, work workFunc, board *failureBoard) error {
	path := w.layout.assignment(w.id)
	mirror, err := recipes.NewMirror(w.client, recipes.ScopeNode, path)
	if err != nil {
		return err
	}
	defer mirror.Close()
	if err := mirror.Wait(ctx); err != nil {
		return unlessEnded(ctx, err)
	}
	// The worker that stopped last is left with every shard. Unless they were kept for it,
	// it lets the assigner revise that first, or it would start them only to give most away.
	if _, leftOver := mirror.Get(path); leftOver && w.grace == 0 {
		chans.Sleep(ctx, 2*gatherTime)
	}

	// A shard that is taken away and given back waits for its earlier task. The line would
	// not make it wait if that task had lost its ticket.
	busy := make(map[int]*semaphore.Weighted)
	start := func(index int) context.CancelFunc {
		if busy[index] == nil {
			busy[index] = semaphore.NewWeighted(1)
		}
		turn := busy[index]
		ctx, stop := context.WithCancel(ctx)
		tasks.Go(func() error {
			if err := turn.Acquire(ctx, 1); err != nil {
				return unlessEnded(ctx, err)
			}
			defer turn.Release(1)
			return w.keep(ctx, w.layout.shard(index), client.RecipeShard, func(ctx context.Context, hold *recipes.Hold) error {
				w.own(ctx, Shard{index, hold.Token(), hold, w}, work, board)
				return nil
			})
		})
		return stop
	}
	running := make(map[int]context.CancelFunc)
	for range mirror.Updates(ctx) {
		entry, _ := mirror.Get(path)
		if entry.Err != nil {
			return entry.Err
		}
		assigned := make(map[int]bool)
		for _, index := range decodeAssignment(entry.Data).among(w.count).Shards {
			assigned[index] = true
			if running[index] == nil {
				running[index] = start(index)
			}
		}
		for index, stop := range running {
			if !assigned[index] {
				stop()
				delete(running, index)
			}
		}
	}
	return unlessEnded(ctx, client.ErrClosed) // Nothing else ends the updates.
}

// own calls work until it succeeds, and returns only once ctx has ended.
func (w *Worker) own(ctx context.Context, s Shard, work workFunc, board *failureBoard) {
	backoff := retry.Exponential(w.firstDelay, retry.WithMaxDelay(w.longestDelay))
	failures := 0
	for attempt := 1; s.Err() == nil && ctx.Err() == nil; attempt++ {
		started := time.Now()
		err := call(ctx, s, work, w.longestDelay, func() {
			failures = 0
			board.clear(s)
		})
		took := time.Since(started)
		interrupted := ctx.Err() != nil && errs.IsAny(err, ctx.Err(), context.Cause(ctx))
		w.client.Report(ctx, client.Event{
			Kind: client.RunEnded, Recipe: client.RecipeShard, Path: w.layout.shard(s.Index), Duration: took,
			Attempt: attempt, Interrupted: interrupted, Err: err,
		})
		if err == nil || interrupted {
			break
		}
		w.warn("a shard's function failed", "shard", s.Index, "error", err)
		board.post(s, failures+1, err)
		chans.Sleep(ctx, backoff.Delay(failures))
		failures++
	}
	board.clear(s)
	<-ctx.Done()
}

// call gives work a goroutine of its own, so that however it ends, the shard's task goes on. If work
// lasts as long as steady, it has recovered from any earlier failure, and call says so on its own goroutine.
func call(ctx context.Context, s Shard, work workFunc, steady time.Duration, recovered func()) error {
	result := make(chan error)
	go func() {
		err := errors.New("it called runtime.Goexit")
		defer func() { result <- err }()
		panicked, workErr := errs.Catch(func() error { return work(ctx, s) })
		err = workErr
		if panicked != nil {
			err = fmt.Errorf("%w\n%s", workErr, panicked.Stack)
		}
	}()
	select {
	case err := <-result:
		return err
	case <-time.After(steady):
		recovered()
		return <-result
	}
}
