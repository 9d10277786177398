// Command shards shares out 12 shards among workers that join, restart and leave, and
// shows how few shards start anew each time.
//
//	go run ./examples/shards                     # on a server in memory
//	go run ./examples/shards -servers zk1:2181   # uses yours
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/examples/internal/stage"
	"github.com/zkdocent/docent/shard"
)

const (
	path  = "/shards/indexer"
	count = 12
	grace = 3 * time.Second // a service would allow for the time that it takes to restart
)

func main() { stage.Main(run) }

// work is all that a worker's process needs. It returns nil when it is told to stop.
func work(ctx context.Context, servers, id string) error {
	c, err := client.Connect(ctx, servers)
	if err != nil {
		return err
	}
	defer c.Close()

	err = shard.New(c, path, count, id, shard.WithGrace(grace)).Run(ctx, func(ctx context.Context, _ shard.Shard) error {
		<-ctx.Done() // a service would work on the shard until now
		return nil
	})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func run(ctx context.Context, servers string, out io.Writer) (err error) {
	c, err := client.Connect(ctx, servers)
	if err != nil {
		return err
	}
	defer c.Close()

	ctx, shutDown := context.WithCancel(ctx)
	processes, ctx := errgroup.WithContext(ctx)
	defer func() {
		shutDown()
		err = errors.Join(processes.Wait(), err)
	}()
	start := func(id string) (stop func()) {
		ctx, cancel := context.WithCancel(ctx)
		stopped := make(chan struct{})
		processes.Go(func() error {
			defer close(stopped)
			return work(ctx, servers, id)
		})
		return func() {
			cancel()
			<-stopped
		}
	}

	var stopAnn, stopBob func()
	tokens := make([]int64, count)
	var status shard.Status
	for _, step := range []struct {
		name    string
		act     func()
		workers int
	}{
		{"ann starts", func() { stopAnn = start("ann") }, 1},
		{"bob joins", func() { stopBob = start("bob") }, 2},
		{"cy joins", func() { start("cy") }, 3},
		{"ann restarts", func() { stopAnn(); start("ann") }, 3},
		{"bob leaves", func() { stopBob() }, 2},
	} {
		step.act()
		if status, err = awaitSettled(ctx, c, step.workers); err != nil {
			return err
		}
		shares, started := make(map[string][]int), 0
		for _, p := range status.Shards {
			shares[p.Owner] = append(shares[p.Owner], p.Index)
			if p.Token > tokens[p.Index] {
				tokens[p.Index] = p.Token
				started++
			}
		}
		fmt.Fprintf(out, "%s, and %d shards start:\n", step.name, started)
		for _, id := range status.Workers {
			fmt.Fprintf(out, "  %s has %v\n", id, shares[id])
		}
	}

	p, _ := status.Locate("customer-42")
	fmt.Fprintf(out, "customer-42 is in shard %d, which %s owns\n", p.Index, p.Owner)
	return nil
}

// awaitSettled is what any process can do: it needs neither the count nor an ID.
func awaitSettled(ctx context.Context, c *client.Client, workers int) (shard.Status, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for status := range shard.Observe(ctx, c, path) {
		if len(status.Workers) == workers && status.Settled() {
			return status, nil
		}
	}
	return shard.Status{}, ctx.Err()
}
