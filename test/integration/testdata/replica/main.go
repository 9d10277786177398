// Command replica is built against an earlier release. It is a replica of a schedule and a worker of some
// shards until its input ends, and prints the due time of each run.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/shard"
)

func main() {
	ctx, stop := context.WithCancel(context.Background())
	c, err := client.Connect(ctx, os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	var jobs sync.WaitGroup
	check := func(err error) {
		if ctx.Err() == nil {
			log.Fatal(err)
		}
	}
	jobs.Go(func() {
		check(schedule.New(c, "/schedule", schedule.Every(100*time.Millisecond)).Run(ctx, func(_ context.Context, r schedule.Run) error {
			fmt.Println(r.Due.Format(time.RFC3339Nano))
			return nil
		}))
	})
	jobs.Go(func() {
		check(shard.New(c, "/shards", 4, "old").Run(ctx, func(context.Context, shard.Shard) error { return nil }))
	})
	_, _ = io.Copy(io.Discard, os.Stdin)
	stop()
	jobs.Wait()
}
