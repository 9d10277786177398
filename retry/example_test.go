package retry_test

import (
	"fmt"
	"time"

	"github.com/zkdocent/docent/retry"
)

// A policy is usually handed to client.WithRetry, but can pace any loop.
func Example() {
	policy := retry.Exponential(time.Millisecond, retry.WithMaxRetries(3))

	attempts := 1
	start := time.Now()
	for {
		delay, ok := policy.Next(attempts-1, time.Since(start))
		if !ok {
			break
		}
		time.Sleep(delay)
		attempts++
	}
	fmt.Println(attempts, "attempts")
	// Output: 4 attempts
}
