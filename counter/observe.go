package counter

import (
	"context"

	"github.com/zkdocent/docent/internal/latest"
	"github.com/zkdocent/docent/recipes"
)

// Observe returns a channel that starts with the current value, and keeps only
// the newest for a slow reader. It follows the node through outages, deletion
// and re-creation, and closes when ctx ends or the client is closed. While the
// node cannot be read, the channel is silent and the reason is logged.
func (c *Counter) Observe(ctx context.Context) <-chan int64 {
	return latest.Stream(ctx, func(values *latest.Value[int64]) { c.follow(ctx, values) })
}

func (c *Counter) follow(ctx context.Context, values *latest.Value[int64]) {
	warn := func(err error) {
		c.client.Logger().Warn("cannot read an observed counter", "path", c.path, "error", err)
	}
	mirror, err := recipes.NewMirror(c.client, recipes.ScopeNode, c.path)
	if err != nil {
		warn(err)
		return
	}
	defer mirror.Close()
	known := false
	for range mirror.Updates(ctx) {
		node, _ := mirror.Get(c.path) // A missing node is empty, and so counts as zero.
		if node.Err != nil {          // The mirror has logged it.
			continue
		}
		value, err := c.decode(node.Data, node.Stat)
		switch {
		case err != nil:
			warn(err)
		case !known || value != values.Get():
			known = true
			values.Set(value)
		}
	}
}
