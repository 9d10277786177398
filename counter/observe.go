package counter

import (
	"context"
	"errors"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/latest"
	"github.com/zkdocent/docent/retry"
)

// Observe returns a channel that starts with the current value, and keeps only
// the newest for a slow reader. It follows the node through outages, deletion
// and re-creation, and closes when ctx ends or the client is closed. While the
// node cannot be read, the channel is silent and the reason is logged.
func (c *Counter) Observe(ctx context.Context) <-chan int64 {
	value := new(latest.Value[int64])
	values := value.Observe(ctx)
	<-values // nothing has been read yet
	go c.follow(retry.WithoutLimits(ctx), value)
	return values
}

func (c *Counter) follow(ctx context.Context, values *latest.Value[int64]) {
	defer values.Close()
	known := false
	for schedule := c.client.RetryPolicy().Start(ctx); ; {
		value, watch, err := c.watch(ctx)
		switch {
		case ctx.Err() != nil, errors.Is(err, client.ErrClosed):
			watch.Stop()
			return
		case err != nil:
			c.client.Logger().Warn("cannot read an observed counter", "path", c.path, "error", err)
		case !known || value != values.Get():
			known = true
			values.Set(value)
		}
		if errors.Is(err, client.ErrInvalidPath) {
			return
		}
		if watch == nil {
			schedule.Wait(ctx)
		} else if watch.Wait(ctx) != nil {
			return
		}
	}
}

// watch returns a watch beside ErrMalformed too.
func (c *Counter) watch(ctx context.Context) (int64, *client.Watch, error) {
	for {
		data, _, watch, err := c.client.GetW(ctx, c.path)
		if err == nil {
			value, err := c.width.decode(data)
			return value, watch, err
		}
		if !errors.Is(err, client.ErrNoNode) {
			return 0, nil, err
		}
		exists, _, watch, err := c.client.ExistsW(ctx, c.path)
		if !exists {
			return 0, watch, err
		}
		watch.Stop()
	}
}
