// Package linger lets work that must be seen through outlast its caller's context.
package linger

import (
	"context"
	"time"
)

// After returns a context that ends d after ctx does, or d from now if ctx has ended. It has the
// values of ctx.
func After(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(d):
			cancel()
		case <-longer.Done():
		}
	})
	return longer, func() {
		stop()
		cancel()
	}
}
