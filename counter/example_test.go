package counter_test

import (
	"context"
	"fmt"

	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/internal/testkit"
)

func Example() {
	c, done := testkit.ExampleClient() // from client.Connect
	defer done()
	ctx := context.Background()

	visits := counter.New(c, "/stats/visits")
	fmt.Println(visits.Add(ctx, 3))
	fmt.Println(visits.CompareAndSet(ctx, 3, 10))
	fmt.Println(visits.Get(ctx))
	// Output:
	// 3 <nil>
	// true <nil>
	// 10 <nil>
}

func ExampleIDs() {
	c, done := testkit.ExampleClient()
	defer done()
	ctx := context.Background()

	here, there := counter.NewIDs(c, "/ids/orders", 100), counter.NewIDs(c, "/ids/orders", 100)
	fmt.Println(here.Next(ctx))
	fmt.Println(there.Next(ctx))
	fmt.Println(here.Next(ctx)) // no I/O
	// Output:
	// 1 <nil>
	// 101 <nil>
	// 2 <nil>
}
