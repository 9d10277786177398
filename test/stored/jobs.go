package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/shard"
)

const (
	schedulePath = "/schedule"
	jobFailure   = "the database is down: größe"

	shardsPath = "/shards"
	shardCount = 6
)

var (
	everySecond = schedule.Every(time.Second)
	workerIDs   = []string{"a", "b"}
)

// writeSchedule leaves the record of one period that has succeeded, and of the next, which has failed.
func writeSchedule(ctx context.Context, c *client.Client) {
	s := schedule.New(c, schedulePath, everySecond, schedule.WithRetry(retry.Constant(time.Second)))
	running, stop := context.WithCancel(ctx)
	var replica sync.WaitGroup
	replica.Go(func() {
		var result error
		_ = s.Run(running, func(context.Context, schedule.Run) error { // It ends with its context.
			defer func() { result = errors.New(jobFailure) }()
			return result
		})
	})
	for {
		status, _ := s.Status(ctx) // There is none at first.
		check(ctx.Err())
		if status.Last.Outcome == schedule.Failed {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	stop()
	replica.Wait()
}

func newWorker(c *client.Client, id string, count int) *shard.Worker {
	return shard.New(c, shardsPath, count, id, shard.WithGrace(time.Hour))
}

// startWorkers returns once the workers have shared the shards out evenly.
func startWorkers(ctx context.Context, c *client.Client) (stop func()) {
	running, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	for _, id := range workerIDs {
		workers.Go(func() {
			_ = newWorker(c, id, shardCount).Run(running, func(context.Context, shard.Shard) error { return nil }) // It ends with its context.
		})
	}
	for status := range shard.Observe(running, c, shardsPath) {
		if status.Settled() && len(shardsOf(status, workerIDs[0])) == shardCount/len(workerIDs) {
			break
		}
	}
	check(ctx.Err())
	return func() {
		cancel()
		workers.Wait()
	}
}

func shardsOf(status shard.Status, id string) (indexes []int) {
	for _, placement := range status.Shards {
		if placement.Owner == id {
			indexes = append(indexes, placement.Index)
		}
	}
	return indexes
}
