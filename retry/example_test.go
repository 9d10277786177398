package retry_test

import (
	"context"
	"fmt"
	"time"

	"github.com/zkdocent/docent/retry"
)

// A policy is usually handed to client.WithRetry, but can pace any loop.
func Example() {
	ctx := context.Background()
	policy := retry.Exponential(time.Millisecond, retry.WithMaxRetries(3))

	attempts := 1
	for schedule := policy.Start(ctx); schedule.Wait(ctx); {
		attempts++
	}
	fmt.Println(attempts, "attempts")
	// Output: 4 attempts
}
