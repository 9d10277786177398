package recipes_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

// A recipe of one's own: jobs run side by side, but never during maintenance.
func ExampleLine() {
	server := zktest.StartMemory()
	defer server.Close()
	ctx := context.Background()
	c, err := client.Connect(ctx, server.ConnectString()) // or "zk1:2181,zk2:2181"
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	const job, maintenance recipes.Kind = "job-", "maintenance-"
	line := func(kind recipes.Kind) *recipes.Line {
		rule := recipes.Rule{Takes: kind, Shared: []recipes.Kind{job}, Exclusive: []recipes.Kind{maintenance}}
		return recipes.NewLine(c, "/workshop", rule)
	}
	for range 2 {
		hold, err := line(job).Acquire(ctx)
		if err != nil {
			log.Fatal(err)
		}
		defer hold.Release()
		fmt.Println("a job runs")
	}
	_, err = line(maintenance).TryAcquire(ctx)
	fmt.Println("maintenance must wait:", errors.Is(err, recipes.ErrHeld))
	// Output:
	// a job runs
	// a job runs
	// maintenance must wait: true
}

// A protocol of one's own: whoever creates a named node has won.
func ExampleContest() {
	server := zktest.StartMemory()
	defer server.Close()
	c, err := client.Connect(context.Background(), server.ConnectString()) // or "zk1:2181,zk2:2181"
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	const seat = "/seats/12A"
	sit := func(ctx context.Context, bid recipes.Bid) (node *client.Node, err error) {
		err = recipes.Until(ctx, func(ctx context.Context) ([]*client.Watch, error) {
			if node, err = bid.Session.CreateNode(ctx, seat, bid.Data); !errors.Is(err, client.ErrNodeExists) {
				return nil, err
			}
			if !bid.Wait {
				return nil, recipes.ErrHeld
			}
			_, _, watch, err := bid.Session.GetW(ctx, seat)
			if errors.Is(err, client.ErrNoNode) {
				err = nil // The seat has just become free. A nil watch makes Until try again at once.
			}
			return []*client.Watch{watch}, err
		})
		return node, err
	}

	contest := recipes.NewContest(c, "seat", seat, sit)
	fmt.Println(contest.Do(context.Background(), func(ctx context.Context) error {
		_, err := contest.TryAcquire(ctx)
		return err
	}))
	// Output: acquire "/seats/12A": held by another
}
