package recipes_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/zkdocent/docent/internal/testkit"
	"github.com/zkdocent/docent/recipes"
)

// A recipe of one's own: jobs run side by side, but never during maintenance.
func ExampleLine() {
	c, done := testkit.ExampleClient()
	defer done()
	ctx := context.Background()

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
	_, err := line(maintenance).TryAcquire(ctx)
	fmt.Println("maintenance must wait:", errors.Is(err, recipes.ErrHeld))
	// Output:
	// a job runs
	// a job runs
	// maintenance must wait: true
}
