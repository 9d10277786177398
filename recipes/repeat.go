package recipes

import (
	"context"
	"fmt"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/retry"
)

// Repeat calls attempt until it succeeds, or fails with an error that again
// rejects. In between it waits the delays of the client's retry policy, whose
// limits do not apply. It also ends with ctx, and when the client is closed.
func Repeat(ctx context.Context, c *client.Client, again func(error) bool, attempt func() error) error {
	schedule := c.RetryPolicy().Start(retry.WithoutLimits(ctx))
	for {
		err := attempt()
		if err == nil || !again(err) {
			return err
		}
		delay, _ := schedule.Next()
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return fmt.Errorf("%w, after: %w", errs.FromContext(ctx), err)
		case <-c.Done():
			return fmt.Errorf("%w, after: %w", client.ErrClosed, err)
		}
	}
}
